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
    """

    def __init__(self, pooling: str = "mean", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pooling = pooling

    def call(self, states: Tensor, ids: Tensor) -> Tensor:
        if self.pooling == "first":
            pooled = states[:, 0]
        else:
            pooled = ops.sum(states * ops.expand_dims(ops.cast(ids > 0, states.dtype), 2), axis=1)
        return pooled / lengths_of(pooled)

    def compute_output_shape(self, states_shape: Shape, ids_shape: Shape) -> Shape:
        return (states_shape[0], states_shape[2])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"pooling": self.pooling}
