"""A `TrainedModel` as a live Keras model, which can score, be trained, explained and exported."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from keras_mpcnn._utils.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn.errors import InputError
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.layers.match_rules import judged_by_spelling
from keras_mpcnn.modeling import parts
from keras_mpcnn.modeling.builder import build_for
from keras_mpcnn.modeling.tensorflow_runtime import start_tensorflow
from keras_mpcnn.modeling.weights import assign_weights, named_weights
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import Weights
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.encoded import EncodedTexts

IDS = tf.TensorSpec((None, None), tf.int32)


class KerasModel:
    """A Keras model, and the plain data that describes it.

    `states` is the cache of the training that it comes from, while that is being finished.
    """

    def __init__(
        self, trained: TrainedModel, engine: "KerasEngine", states: TokenStates | None = None
    ) -> None:
        self.front_end, self.states, self.engine = front_end_of(trained), states, engine
        self.scorer = self.front_end.scorer(engine, states)

    @classmethod
    def restore(cls, trained: TrainedModel, states: TokenStates | None = None) -> Self:
        """The model with exactly its stored weights."""
        model = _build(trained, "float32")
        assign_weights(model, trained.network_weights)
        return cls(trained, KerasEngine(model, head_signature(trained)), states)

    @classmethod
    def start(cls, start: TrainedModel, states: TokenStates | None = None) -> Self:
        """The model as training starts from it."""
        return cls(start, KerasEngine(starting_model(start), head_signature(start)), states)

    @property
    def trained(self) -> TrainedModel:
        return self.front_end.trained

    @property
    def model(self) -> keras.Model:
        return self.engine.model

    def weights(self) -> Weights:
        """The values that the Keras model has now."""
        return {name: variable.numpy() for name, variable in named_weights(self.model).items()}

    def described_by(self, trained: TrainedModel) -> Self:
        """The model of other data. It takes over these layers if they fit, so drop this one."""
        before, weights = self.trained.weights, trained.network_weights
        changed = {
            name: values for name, values in weights.items() if values is not before.get(name)
        }
        variables = named_weights(self.model)
        if any(
            name not in variables or variables[name].shape != w.shape for name, w in changed.items()
        ):
            return self.restore(trained, self.states)
        assign_weights(self.model, changed, allow_missing=True)
        return type(self)(trained, self.engine, self.states)

    def without_states(self) -> Self:
        return type(self)(self.trained, self.engine)

    def spelling_overlaps(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, 1]: the share of their spelling that two texts share, as calibration sees it."""
        totals = parts.spelling_totals_of(self.model)
        run = _traced(lambda a, b: judged_by_spelling(totals([a, b]))[1], IDS, IDS)
        lengths = np.maximum(a.lengths, b.lengths)
        return in_batches(lambda r: run(a.padded(r), b.padded(r)), lengths, TOKENS_PER_BATCH, 1)


class KerasEngine:
    """The `Engine` of a Keras model. Each part is traced at its first use."""

    run_texts = None

    def __init__(self, model: keras.Model, head_inputs: list[tf.TensorSpec]) -> None:
        self.model, self._head_inputs = model, head_inputs

    def run_ids(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        return self._network(ids_a, ids_b)

    def compare(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        return self._head(*(inputs[spec.name] for spec in self._head_inputs))

    @cached_property
    def encode(self) -> Callable[..., Any]:
        return _traced(parts.encoder_of(self.model), IDS)

    @cached_property
    def _network(self) -> Callable[..., Any]:
        network = parts.network_of(self.model)
        return _traced(lambda a, b: network([a, b]), IDS, IDS)

    @cached_property
    def _head(self) -> Callable[..., Any]:
        head = parts.head_function(self.model)
        return _traced(lambda *inputs: head(list(inputs)), *self._head_inputs)


def head_signature(trained: TrainedModel) -> list[tf.TensorSpec]:
    """The inputs of all that follows a front end's states: the stacked ids, and those states."""
    shapes = front_end_of(trained).state_shapes.items()
    return [
        tf.TensorSpec((None, None), tf.int32, "ids"),
        *(tf.TensorSpec(s, tf.float32, name) for name, s in shapes),
    ]


def starting_model(start: TrainedModel, dtype: str = "float32") -> keras.Model:
    """A model with the weights that `start` has so far. The rest are drawn at random."""
    model = _build(start, dtype)
    assign_weights(model, start.network_weights, allow_missing=True)
    return model


def named_outputs(probabilities: tf.Tensor, task: Task) -> dict[str, tf.Tensor]:
    """The outputs that every exported graph has."""
    if task.score_weights is None:
        score = tf.reduce_max(probabilities, axis=1)
    else:
        score = tf.reduce_sum(probabilities * task.score_weights.astype("float32"), axis=1)
    return {"score": score, "probabilities": probabilities}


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
    return build_for(front_end_of(trained), dtype)


def _traced(function: Callable[..., Any], *signature: tf.TensorSpec) -> Callable[..., Any]:
    """A function of arrays, as one graph for all shapes. `Model.predict` would trace several."""
    # A concrete function, or TensorFlow would take a process's many models for one that retraces.
    graph = tf.function(function, signature, autograph=False).get_concrete_function()

    def run(*arrays: np.ndarray) -> Any:
        with true_float32():
            return tf.nest.map_structure(np.asarray, graph(*arrays))

    return run
