"""Starting new output layers from a score that is already good, so that few labels do no harm.

That score is an earlier model's, the cosine of vectors that were fitted for search, or else the
transformer's own. A logistic regression maps it to the labels, and its coefficients become the
output layers' first weights.
"""

from dataclasses import replace

import numpy as np

from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.presets import FEW_LABELS
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import (
    AFTER_LOGITS,
    HIDDEN_KERNEL,
    OUTPUT_BIAS,
    OUTPUT_LAYERS,
    Layer,
    Weights,
    of_layers,
    without_layers,
)
from keras_mpcnn.tasks.fitting import logistic_regression
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.long_texts import focused
from keras_mpcnn.training.made_up_pairs import made_up_pairs
from keras_mpcnn.training.start import rewards_likeness

_ENOUGH_PAIRS = 20_000
_ANCHORS, _WEIGHT_OF_ANCHORS = 100, 20  # the weight is in labelled pairs, so many outweigh it


def warm_start(model: KerasModel, prepared: Prepared) -> Prepared:
    """Add fitted output layers, if `model` lacks them and has a score to fit them to."""
    start, init, weights = prepared.start, prepared.init, prepared.start.weights
    has_new_cosine = start.has_fitted_cosine and Layer.SHORTLIST_OUTPUT / "kernel" not in weights
    keeps_earlier_head = HIDDEN_KERNEL in weights and not (
        has_new_cosine and prepared.job.learned_texts
    )
    if OUTPUT_BIAS in weights and keeps_earlier_head:
        return prepared
    layer = Layer.SHORTLIST_OUTPUT if start.has_fitted_cosine else model.front_end.start_layer
    if not (keeps_earlier_head or has_new_cosine or model.front_end.start_layer):
        return prepared
    count = len(prepared.train.pairs)
    train = focused(prepared.train.take(np.arange(0, count, 1 + count // _ENOUGH_PAIRS)), start)
    if prepared.task.kind == "binary" and count < FEW_LABELS and rewards_likeness(start, train):
        train = _with_anchors(train, start)
    if init and keeps_earlier_head:
        outputs = _from_earlier_model(init, model, train)
    else:
        features = model.scorer.start_features(train.a, train.b)
        slopes, intercepts = logistic_regression(features, train.targets)
        assert layer
        outputs = {n: np.zeros_like(w) for n, w in of_layers(weights, *OUTPUT_LAYERS).items()}
        outputs |= {layer / "kernel": slopes, OUTPUT_BIAS: intercepts}
    return replace(prepared, start=start.with_weights(outputs))


def _with_anchors(train: Examples, start: TrainedModel) -> Examples:
    """Few labels often lie in a narrow band of scores, where a slope is noise, or even negative."""
    anchors = made_up_pairs(train, start.tokenizer, _ANCHORS)
    anchors = replace(anchors, targets=anchors.targets * _WEIGHT_OF_ANCHORS / _ANCHORS)
    return replace(train, pairs=replace(train.pairs, groups=None)).followed_by(anchors)


def _from_earlier_model(init: TrainedModel, model: KerasModel, train: Examples) -> Weights:
    """New logits that are a linear function of the old ones, which the same layers can compute."""
    earlier = KerasModel.restore(
        replace(init, weights=without_layers(init.weights, *AFTER_LOGITS)), model.states
    )
    logits = np.log(np.maximum(earlier.scorer.probabilities_of_ids(train.a, train.b), 1e-30))
    # Each column sums to zero, so the constant that the softmax removed does not matter.
    grades = init.task.score_weights
    to_score = np.eye(logits.shape[1]) if grades is None else grades[:, None]
    to_score = to_score - to_score.mean(axis=0)
    has_texts = (train.a.lengths > 0) & (train.b.lengths > 0)
    slopes, intercepts = logistic_regression(logits[has_texts] @ to_score, train.targets[has_texts])
    change = (to_score @ slopes).astype(np.float32)
    outputs = {n: w @ change for n, w in of_layers(init.weights, *OUTPUT_LAYERS).items()}
    return outputs | {OUTPUT_BIAS: outputs[OUTPUT_BIAS] + intercepts}
