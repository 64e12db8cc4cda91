"""The parts of a model that training and export need to get at."""

from contextlib import AbstractContextManager

import keras
from keras import KerasTensor

from keras_mpcnn.config import ModelConfig
from keras_mpcnn.modeling.weights import changing_weights


def logits_of(model: keras.Model) -> KerasTensor:
    return model.get_layer("probabilities").input


def learning_rate_factors(
    model: keras.Model, config: ModelConfig
) -> list[tuple[keras.Variable, float]]:
    """The weights that learn at a multiple of the rate. Small layers need a higher one."""
    return [
        (weight, 3.0)
        for name, weight in changing_weights(model).items()
        if name.startswith("coverage") or (config.match_channels and "channel_kernel" in name)
    ]


def from_stacked_ids(model: keras.Model) -> keras.Model:
    """The same model with one input, ids [2n, length], as a tokenizer gives for both texts."""
    return keras.Model(model.get_layer("stack").output, model.outputs[0])


def token_tables(model: keras.Model) -> list[keras.Variable]:
    """The weights that have one row for each token id."""
    return model.get_layer("embedding").weights


def on_whole_vocabulary(model: keras.Model) -> AbstractContextManager[None]:
    """Graphs traced within project every token of the vocabulary, not only those of the batch."""
    return model.get_layer("embedding").whole_table()


def projected_vocabulary_bytes(model: keras.Model) -> int:
    """The memory that such a graph takes."""
    tokens, dimensions = model.get_layer("embedding").vectors.shape
    kernels = model.get_layer("holistic").kernels.values()
    return 4 * tokens * (dimensions + sum(kernel.shape[0] * kernel.shape[2] for kernel in kernels))
