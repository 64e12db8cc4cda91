"""Starting new output layers from a score that is already good, so that few labels do no harm.

That score is an earlier model's, the cosine of vectors that were fitted for search, or else the
transformer's cosine. A logistic regression maps it to the labels, and its coefficients become the
output layers' first weights.
"""

from dataclasses import replace

import numpy as np

from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.weights import assign_weights
from keras_mpcnn.prepare import Examples, Prepared
from keras_mpcnn.prepare.continuation import OUTPUT_LAYERS
from keras_mpcnn.presets import FEW_LABELS
from keras_mpcnn.store.trained import AFTER_LOGITS, TrainedModel, Weights
from keras_mpcnn.training.made_up_pairs import made_up_pairs
from keras_mpcnn.training.start import rewards_likeness

_ENOUGH_PAIRS = 20_000
_ANCHORS, _WEIGHT_OF_ANCHORS = 100, 20  # the weight is in labelled pairs, so many outweigh it


def warm_start(model: KerasModel, prepared: Prepared) -> Prepared:
    """Give `model` fitted output layers, if it lacks them and has a score to fit them to."""
    start, init, weights = prepared.start, prepared.init, prepared.start.weights
    has_new_cosine = start.has_fitted_cosine and "shortlist_output/kernel" not in weights
    keeps_earlier_head = "hidden/kernel" in weights and not (has_new_cosine and prepared.routing)
    if "output/bias" in weights and keeps_earlier_head:
        return prepared
    if not (keeps_earlier_head or has_new_cosine or start.transformer):
        return prepared
    count = len(prepared.train.pairs)
    train = prepared.train.take(np.arange(0, count, 1 + count // _ENOUGH_PAIRS))
    if prepared.task.kind == "binary" and count < FEW_LABELS and rewards_likeness(start, train):
        train = _with_anchors(train, start)
    if init and keeps_earlier_head:
        outputs = _from_earlier_model(init, model, train)
    else:
        cosines = model.scorer.shortlist_embedder.cosines(train.a, train.b)
        slopes, intercepts = _logistic_regression(cosines[:, None], train.targets)
        layer = "shortlist_output" if start.has_fitted_cosine else "cosine_output"
        outputs = {n: np.zeros_like(w) for n, w in weights.items() if n.startswith(OUTPUT_LAYERS)}
        outputs |= {f"{layer}/kernel": slopes, "output/bias": intercepts}
    assign_weights(model.model, outputs, allow_missing=True)
    return replace(prepared, start=replace(start, weights=weights | outputs))


def _with_anchors(train: Examples, start: TrainedModel) -> Examples:
    """Few labels often lie in a narrow band of scores, where a slope is noise, or even negative."""
    anchors = made_up_pairs(train, start.tokenizer, _ANCHORS)
    anchors = replace(anchors, targets=anchors.targets * _WEIGHT_OF_ANCHORS / _ANCHORS)
    return replace(train, pairs=replace(train.pairs, groups=None)).followed_by(anchors)


def has_a_good_start(prepared: Prepared) -> bool:
    """Whether the starting model's scores mean something, and are not those of random weights."""
    return "output/bias" in prepared.start.weights


def _from_earlier_model(init: TrainedModel, model: KerasModel, train: Examples) -> Weights:
    """New logits that are a linear function of the old ones, which the same layers can compute."""
    plain = {name: w for name, w in init.weights.items() if not name.startswith(AFTER_LOGITS)}
    earlier = KerasModel.restore(replace(init, weights=plain))
    earlier.cached_states = model.cached_states
    logits = np.log(np.maximum(earlier.scorer.probabilities_of_ids(train.a, train.b), 1e-30))
    # Each column sums to zero, so the constant that the softmax removed does not matter.
    grades = init.task.score_weights
    to_score = np.eye(logits.shape[1]) if grades is None else grades[:, None]
    to_score = to_score - to_score.mean(axis=0)
    has_texts = (train.a.lengths > 0) & (train.b.lengths > 0)
    slopes, intercepts = _logistic_regression(
        logits[has_texts] @ to_score, train.targets[has_texts]
    )
    change = (to_score @ slopes).astype(np.float32)
    outputs = {n: w @ change for n, w in init.weights.items() if n.startswith(OUTPUT_LAYERS)}
    return outputs | {"output/bias": outputs["output/bias"] + intercepts}


def _logistic_regression(
    features: np.ndarray, targets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Slopes [features, classes] and intercepts [classes], for soft targets."""
    from sklearn.linear_model import LogisticRegression

    mean, spread, classes = features.mean(axis=0), features.std(axis=0) + 1e-9, targets.shape[1]
    # Each row comes once for each class, weighted by its target. No class has no weight at all.
    fitted = LogisticRegression(max_iter=500).fit(
        np.repeat((features - mean) / spread, classes, axis=0),
        np.tile(np.arange(classes), len(features)),
        sample_weight=targets.ravel().astype(np.float64) + 1e-4,
    )
    slopes, intercepts = fitted.coef_.T / spread[:, None], fitted.intercept_
    if classes == 2:  # scikit-learn then gives the log-odds alone
        slopes, intercepts = slopes * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    return slopes.astype(np.float32), (intercepts - mean @ slopes).astype(np.float32)
