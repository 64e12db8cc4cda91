"""Platt scaling: making a probability mean what it says, on pairs that were not trained on."""

import numpy as np

from keras_mpcnn.tasks.metrics import logit

_SURE = 1e-4  # nearer to 0 or 1, a probability was set by a rule, or says no more
_PRIOR_SPREADS = np.array([0.5, 1.0])  # around a slope of 1 and a shift of 0, for few pairs
_LEAST_SLOPE = 0.1  # the order of the scores stays


def fit_scaling(probabilities: np.ndarray, targets: np.ndarray) -> tuple[float, float]:
    """The slope and the shift, for two classes."""
    from scipy.optimize import minimize

    odds, signs = logit(probabilities[:, 1], _SURE), 2 * targets[:, 1] - 1

    def loss(line: np.ndarray) -> float:
        prior = np.sum(((line - [1, 0]) / _PRIOR_SPREADS) ** 2) / 2
        return float(np.logaddexp(0, -signs * np.polyval(line, odds)).sum() + prior)

    slope, shift = minimize(loss, [1, 0], bounds=[(_LEAST_SLOPE, None), (None, None)]).x
    return float(slope), float(shift)


def scaled_probabilities(probabilities: np.ndarray, slope: float, shift: float) -> np.ndarray:
    """What the model of these probabilities would give with its log-odds scaled and shifted."""
    positive = 1 / (1 + np.exp(-(slope * logit(probabilities[:, 1]) + shift)))
    positive = np.where(probabilities.all(axis=1), positive, probabilities[:, 1])
    return np.column_stack([1 - positive, positive]).astype(np.float32)
