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


def encoder_of(model: keras.Model) -> keras.Model:
    """The transformer: from ids [N, L] to the token states, and the texts' embeddings."""
    return keras.Model(model.get_layer("stack").output, _encoded(model))


def head_of(model: keras.Model, output: KerasTensor | None = None) -> keras.Model:
    """All after the transformer: from stacked ids and what `encoder_of` gives, to the output."""
    inputs = [model.get_layer("stack").output, *_encoded(model)]
    return keras.Model(inputs, model.outputs[0] if output is None else output)


def head_function(model: keras.Model) -> Callable[[list[Any]], Any]:
    """`head_of` as a function of its three inputs, which also works for an untrained model."""
    if _reads_states(model):
        return head_of(model)
    # The bare cosine reads no token states, and Keras 3.13 refuses a model with an unused input.
    inputs = [model.get_layer(name).output for name in ("stack", "text_embeddings")]
    head = keras.Model(inputs, model.outputs[0])
    return lambda given: head([given[0], given[2]])


def _reads_states(model: keras.Model) -> bool:
    return any(layer.name == "states" for layer in model.layers)


def _encoded(model: keras.Model) -> list[KerasTensor]:
    embedding = model.get_layer("text_embeddings")
    return [
        model.get_layer("states").output if _reads_states(model) else embedding.input[0],
        embedding.output,
    ]


def from_stacked_ids(model: keras.Model) -> keras.Model:
    """The same model with one input, ids [2n, length], as a tokenizer gives for both texts."""
    return keras.Model(model.get_layer("stack").output, model.outputs[0])


def spelling_totals_of(model: keras.Model) -> keras.Model:
    """From `[ids_a, ids_b]` to the `totals` of `layers.Spelling`. No transformer is run."""
    return keras.Model(model.inputs, model.get_layer(Layer.CALIBRATION).input[2])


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
