"""The parts of a model that training and export need to get at."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import keras
from keras import KerasTensor

from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.modeling.weights import changing_weights, named_weights
from keras_mpcnn.store.weights import PRETRAINED, Layer


def logits_of(model: keras.Model) -> KerasTensor:
    """What the layers that learn give, before any calibration and rules."""
    return model.get_layer("logits").output


def learning_rate_factors(
    model: keras.Model, front_end: FrontEnd
) -> list[tuple[keras.Variable, float]]:
    """The weights that have their own learning rate, each with its multiple of the usual one."""

    def factor(name: str) -> float:
        has_channels = front_end.trained.config.model.match_channels
        if name.startswith(Layer.COVERAGE) or (has_channels and "channel_kernel" in name):
            return 3.0  # small layers would lag behind the filters
        if name.startswith(PRETRAINED):
            return front_end.pretrained_rate
        return 0.3 if name == Layer.COSINE / "kernel" else 1.0

    weights = changing_weights(model).items()
    return [(weight, factor(name)) for name, weight in weights if factor(name) != 1]


def network_inputs(model: keras.Model) -> list[KerasTensor]:
    """The ids of both texts, after any excerpts have been taken."""
    return list(model.get_layer("stack").input)


def network_of(model: keras.Model) -> keras.Model:
    """From the ids of pairs of excerpts to their probabilities."""
    return keras.Model(network_inputs(model), _network_output(model))


def from_stacked_ids(model: keras.Model) -> keras.Model:
    """The same with one input, ids [2n, length], as a tokenizer gives for both texts."""
    return keras.Model(model.get_layer("stack").output, _network_output(model))


def encoder_of(model: keras.Model) -> keras.Model:
    """The transformer: from stacked ids to the token states, and the embeddings."""
    return keras.Model(model.get_layer("stack").output, model.get_layer("encoded").output)


def head_of(model: keras.Model, output: KerasTensor | None = None) -> keras.Model:
    """The network after the transformer: from stacked ids and what `encoder_of` gives."""
    inputs = [model.get_layer("stack").output, *model.get_layer("encoded").output]
    return keras.Model(inputs, _network_output(model) if output is None else output)


def head_function(model: keras.Model) -> Callable[[list[Any]], Any]:
    """`head_of` as a function of its three inputs, which also works for an untrained model."""
    if _has_layer(model, "contextual"):
        return head_of(model)
    # That reads no token states, and perhaps no ids, and Keras 3.13 refuses an unused input.
    ids, embeddings = model.get_layer("stack").output, model.get_layer("encoded").output[1]
    reads_ids = _has_layer(model, "reject_empty")
    head = keras.Model([embeddings, ids][: 1 + reads_ids], _network_output(model))
    return lambda given: head([given[2], given[0]][: 1 + reads_ids])


def spelling_totals_of(model: keras.Model) -> keras.Model:
    """From `network_inputs` to the `totals` of `layers.Spelling`. No transformer is run."""
    return keras.Model(network_inputs(model), model.get_layer(Layer.CALIBRATION).input[2])


def _network_output(model: keras.Model) -> KerasTensor:
    has_windows = _has_layer(model, "best_window")
    return model.get_layer("best_window").input[0] if has_windows else model.outputs[0]


def _has_layer(model: keras.Model, name: str) -> bool:
    return any(layer.name == name for layer in model.layers)


def token_tables(model: keras.Model) -> list[keras.Variable]:
    """The weights that have one row for each token id."""
    return model.get_layer(Layer.EMBEDDING).weights


def on_whole_vocabulary(model: keras.Model) -> AbstractContextManager[None]:
    """Graphs traced within project every token of the vocabulary, not only those of the batch."""
    return model.get_layer(Layer.EMBEDDING).whole_table()


def projected_vocabulary_bytes(model: keras.Model) -> int:
    """The memory that a graph traced within `on_whole_vocabulary` takes."""
    tokens, dimensions = model.get_layer(Layer.EMBEDDING).vectors.shape
    kernels = [
        w
        for name, w in named_weights(model).items()
        if re.match(Layer.HOLISTIC / r"\w+\d_kernel", name)
    ]
    return 4 * tokens * (dimensions + sum(kernel.shape[0] * kernel.shape[2] for kernel in kernels))
