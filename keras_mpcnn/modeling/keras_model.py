"""A `TrainedModel` as a live Keras model, which can score, be trained, explained and exported."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_mpcnn.errors import InputError
from keras_mpcnn.layers.match_rules import judged_by_spelling
from keras_mpcnn.modeling import parts
from keras_mpcnn.modeling.builder import build_for
from keras_mpcnn.modeling.tensorflow_runtime import start_tensorflow
from keras_mpcnn.modeling.weights import assign_weights, named_weights
from keras_mpcnn.prepare import Examples
from keras_mpcnn.runtime.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.runtime.token_states import TokenStates
from keras_mpcnn.runtime.transformer_scorer import TransformerScorer
from keras_mpcnn.store.trained import VECTORS, TrainedModel, Weights
from keras_mpcnn.text.encoded import EncodedTexts

IDS = tf.TensorSpec((None, None), tf.int32)


class KerasModel:
    """Pairs a Keras model with the plain data that describes it."""

    def __init__(self, trained: TrainedModel, model: keras.Model) -> None:
        self.trained, self.model = trained, model
        # What a training leaves for the steps that finish it: its frozen transformer's states, and
        # after cross-validation all labelled pairs with their held-out probabilities.
        self.cached_states: TokenStates | None = None
        self.out_of_fold: tuple[Examples, np.ndarray] | None = None

    @classmethod
    def restore(cls, trained: TrainedModel) -> Self:
        """The model with exactly its stored weights."""
        model = _build(trained, "float32")
        assign_weights(model, trained.network_weights)
        return cls(trained, model)

    @classmethod
    def start(cls, start: TrainedModel) -> Self:
        """The model as training starts from it."""
        return cls(start, starting_model(start))

    @property
    def scorer(self) -> Scorer:
        if self.trained.transformer:
            return TransformerScorer(self.trained, self._encode, self._compare, self.cached_states)
        return Scorer(self.trained, self._run)

    def weights(self) -> Weights:
        """The values that the Keras model has now."""
        return {name: variable.numpy() for name, variable in named_weights(self.model).items()}

    def spelling_overlaps(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, 1]: the share of their spelling that two texts share, as calibration sees it."""
        totals = parts.spelling_totals_of(self.model)
        run = _traced(lambda a, b: judged_by_spelling(totals([a, b]))[1], IDS, IDS)
        lengths = np.maximum(a.lengths, b.lengths)
        return in_batches(lambda r: run(a.padded(r), b.padded(r)), lengths, TOKENS_PER_BATCH, 1)

    def update(self, weights: Weights) -> None:
        """Change some weights, in the plain data and in the Keras model."""
        before, self.trained = (
            self.trained,
            replace(self.trained, weights=self.trained.weights | weights),
        )
        layers = {n: w for n, w in self.trained.network_weights.items() if n in weights}
        if all(values.shape == np.shape(before.weights.get(n, 0)) for n, values in layers.items()):
            assign_weights(self.model, layers, allow_missing=True)
        else:
            self.model = self.restore(self.trained).model
            for traced in ("_run", "_encode", "_compare"):
                vars(self).pop(traced, None)

    @cached_property
    def _run(self) -> Callable[..., Any]:
        return _traced(lambda a, b: self.model([a, b]), IDS, IDS)

    @cached_property
    def _encode(self) -> Callable[..., Any]:
        return _traced(parts.encoder_of(self.model), IDS)

    @cached_property
    def _compare(self) -> Callable[..., Any]:
        head = parts.head_function(self.model)
        return _traced(lambda *inputs: head(list(inputs)), *head_signature(self.trained))


def head_signature(start: TrainedModel) -> tuple[tf.TensorSpec, ...]:
    """The inputs of all that follows a transformer: stacked ids, token states and embeddings."""
    dimensions = start.weights[VECTORS].shape[1]
    return (
        tf.TensorSpec((None, None), tf.int32, "ids"),
        tf.TensorSpec((None, None, dimensions), tf.float32, "states"),
        tf.TensorSpec((None, dimensions), tf.float32, "embeddings"),
    )


def starting_model(start: TrainedModel, dtype: str = "float32") -> keras.Model:
    """A model with the weights that `start` has so far. The rest are drawn at random."""
    model = _build(start, dtype)
    assign_weights(model, start.network_weights, allow_missing=True)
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
    start_tensorflow()
    return build_for(trained, dtype)


def _traced(function: Callable[..., Any], *signature: tf.TensorSpec) -> Callable[..., Any]:
    """A function of arrays, as one graph for all shapes. `Model.predict` would trace several."""
    graph = tf.function(function, signature, autograph=False)

    def run(*arrays: np.ndarray) -> Any:
        with true_float32():
            return tf.nest.map_structure(np.asarray, graph(*arrays))

    return run
