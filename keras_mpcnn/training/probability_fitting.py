"""Fitting `layers.Calibration` to held-out pairs, so that a probability means what it says."""

import numpy as np

from keras_mpcnn.layers.calibration import likeness
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Examples
from keras_mpcnn.runtime.transformer_scorer import unfitted_embedder
from keras_mpcnn.store.trained import CODE_PENALTY, TrainedModel
from keras_mpcnn.tasks.metrics import logit

# A normal prior on the slope, the shift, the gain and the cosine's weight. It decides what the
# pairs don't show, such as the gain where few of them are very alike.
_PRIOR, _PRIOR_SPREADS = np.array([1.0, 0.0, 12.0, 0.0]), np.array([0.5, 1.0, 2.0, 1.0])
# No held-out pair is off its topic, so none can show what the cosine must weigh to keep such out.
_ROUTER_COSINE, _FAST_RANKER_COSINE = 6.0, 2.0
_LEAST_SLOPE = 0.1  # the network's order stays
_SURE = 9.0  # in log-odds. Beyond this a rule may have set the probability, so it says no more


def fit_calibration(
    model: KerasModel, held_out: Examples, probabilities: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The layer's kernel, and what it turns these uncalibrated probabilities into."""
    from scipy.optimize import minimize
    from scipy.special import expit

    odds, signs = logit(probabilities[:, 1]), 2 * held_out.targets[:, 1] - 1
    # An answer need not be like its question, nor a contradiction like what it contradicts.
    has_gain = CODE_PENALTY in model.trained.weights and model.trained.task.kind == "binary"
    by_cosine, (cosines, alike) = _cosine_weight(model.trained), np.zeros((2, len(odds)))
    if has_gain or by_cosine:
        cosines, alike = _cosines_and_likeness(model, held_out, odds)
    features = np.column_stack([odds, np.ones_like(odds), alike, cosines])
    bounded = features.clip(-_SURE, _SURE)
    # The shift offsets the cosine of an even match, which is about a half.
    prior = _PRIOR * [1, 1, has_gain, 1] + by_cosine * np.array([0, -0.5, 0, 1])

    def loss(kernel: np.ndarray) -> float:
        penalty = np.sum(((kernel - prior) / _PRIOR_SPREADS) ** 2) / 2
        return float(np.logaddexp(0, -signs * (bounded @ kernel)).sum() + penalty)

    bounds = [(_LEAST_SLOPE, None), (None, None), (0, None if has_gain else 0), (by_cosine,) * 2]
    kernel = minimize(loss, prior, bounds=bounds).x
    # A copy and an empty text have their score for certain.
    positive = np.where(probabilities.all(axis=1), expit(features @ kernel), probabilities[:, 1])
    return kernel.astype(np.float32), np.column_stack([1 - positive, positive]).astype(np.float32)


def _cosine_weight(trained: TrainedModel) -> float:
    if CODE_PENALTY not in trained.weights:
        return 0.0
    if trained.task.kind == "ranking":
        return 0.0 if trained.transformer else _FAST_RANKER_COSINE
    return _ROUTER_COSINE * trained.has_fitted_cosine


def _cosines_and_likeness(model: KerasModel, pairs: Examples, odds: np.ndarray) -> np.ndarray:
    trained = model.trained
    if trained.has_fitted_cosine:
        embedder = model.scorer.shortlist_embedder
    else:
        embedder = unfitted_embedder(trained, model.cached_states)
    cosines = embedder.cosines(pairs.a, pairs.b).astype(np.float32)
    overlaps = model.spelling_overlaps(pairs.a, pairs.b).ravel()
    return np.array([cosines, likeness(odds.astype(np.float32), cosines, overlaps)])
