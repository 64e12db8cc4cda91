"""A `TrainedModel` as a live Keras model, which can score, be trained, explained and exported."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_mpcnn.errors import InputError
from keras_mpcnn.modeling.builder import build_model
from keras_mpcnn.modeling.weights import assign_weights, named_weights
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import VECTORS, TrainedModel, Weights

IDS = tf.TensorSpec((None, None), tf.int32)


class KerasModel:
    """Pairs a Keras model with the plain data that describes it."""

    def __init__(self, trained: TrainedModel, model: keras.Model) -> None:
        self.trained, self.model = trained, model
        self._run = _traced(lambda a, b: model([a, b]), IDS, IDS)

    @classmethod
    def restore(cls, trained: TrainedModel) -> Self:
        """The model with exactly its stored weights."""
        model = _build(trained, "float32")
        assign_weights(model, trained.weights)
        return cls(trained, model)

    @classmethod
    def start(cls, start: TrainedModel) -> Self:
        """The model as training starts from it."""
        return cls(start, starting_model(start))

    @property
    def scorer(self) -> Scorer:
        return Scorer(self.trained, self._run)

    def weights(self) -> Weights:
        """The values that the Keras model has now."""
        return {name: variable.numpy() for name, variable in named_weights(self.model).items()}


def starting_model(start: TrainedModel, dtype: str = "float32") -> keras.Model:
    """A model with the weights that `start` has so far. The rest are drawn at random."""
    model = _build(start, dtype)
    assign_weights(model, start.weights, allow_missing=True)
    return model


@contextmanager
def true_float32() -> Iterator[None]:
    """Recent GPUs multiply in TensorFloat-32 by default, which moves a score by up to 1e-3."""
    was_enabled = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_enabled)


def _build(trained: TrainedModel, dtype: str) -> keras.Model:
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            f"Keras is running on {keras.backend.backend()}, and training and export need "
            "TensorFlow.\nSet KERAS_BACKEND=tensorflow before Python starts."
        )
    classes = len(trained.task.labels)
    return build_model(trained.config.model, trained.weights[VECTORS], classes, dtype=dtype)


def _traced(function: Callable[..., Any], *signature: tf.TensorSpec) -> Callable[..., Any]:
    """A function of arrays, as one graph for all shapes. `Model.predict` would trace several."""
    graph = tf.function(function, signature, autograph=False)

    def run(*arrays: np.ndarray) -> Any:
        with true_float32():
            return tf.nest.map_structure(np.asarray, graph(*arrays))

    return run
