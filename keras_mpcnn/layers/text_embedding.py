from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._normalization import lengths_of
from keras_mpcnn.layers._types import Shape, Tensor, serializable


@serializable
class TextEmbedding(keras.layers.Layer):
    """Pools a text's token states into one vector of length 1, as sentence-transformers does.

    Takes states [N, L, d], and their `ids` [N, L], in which 0 marks padding. Gives [N, d].

    Args:
        pooling: "mean" over the tokens, or "first" for the start token's state.
        positions: How many tokens the transformer reads at once. Each such block has a start token.
    """

    def __init__(self, pooling: str = "mean", positions: int = 512, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pooling = pooling
        self.positions = positions

    def call(self, states: Tensor, ids: Tensor) -> Tensor:
        embeddings = pooled(states, ids, self.pooling, self.positions)
        return embeddings / lengths_of(embeddings)

    def compute_output_shape(self, states_shape: Shape, ids_shape: Shape) -> Shape:
        return (states_shape[0], states_shape[2])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"pooling": self.pooling, "positions": self.positions}


def pooled(states: Tensor, ids: Tensor, pooling: str, positions: int) -> Tensor:
    """[N, d]: the mean state of all tokens, or of the first of each block."""
    counted = ops.minimum(ids, 1)
    if pooling == "first":
        counted *= 1 - ops.minimum(ops.arange(ops.shape(ids)[1], dtype="int32") % positions, 1)
    weights = ops.expand_dims(ops.cast(counted, states.dtype), 2)
    return ops.sum(states * weights, axis=1) / ops.sum(weights, axis=1)
