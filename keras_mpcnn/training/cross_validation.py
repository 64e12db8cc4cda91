"""Predictions on pairs that the model did not train on, to fit thresholds to."""

import numpy as np

from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Examples, Prepared


def held_out_predictions(model: KerasModel, prepared: Prepared) -> tuple[Examples, np.ndarray]:
    """The dev set and its probabilities or, after cross-validation, those of all labelled pairs."""
    return prepared.dev, model.scorer.probabilities_of_ids(prepared.dev.a, prepared.dev.b)
