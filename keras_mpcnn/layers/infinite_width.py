from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._convolution import pool, sequence_of, sequence_shape
from keras_mpcnn.layers._pairs import placed
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable

_REDUCTIONS = {"max": ops.max, "min": ops.min, "mean": ops.mean}


@serializable
class InfiniteWidth(keras.layers.Layer):
    """Pools the word vectors themselves, with no filter.

    Takes `tokens`, and optional `channels` [N, L, c] that go before the vectors' dimensions.
    Gives [N, poolings, 1, c + d] if `per_dimension`, and else [N, poolings, 1, 1].
    """

    def __init__(
        self, poolings: Sequence[str] = ("max",), per_dimension: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.poolings = tuple(poolings)
        self.per_dimension = per_dimension

    def call(self, tokens: Tokens, channels: Tensor = None) -> Tensor:
        sequence = sequence_of(tokens, channels)
        # An empty text is pooled as one zero vector.
        past_end = ops.pad(placed(tokens, 1 - tokens["present"])[:, 1:], [(0, 0), (1, 0), (0, 0)])
        views = []
        for pooling in self.poolings:
            values = sequence
            if not self.per_dimension:
                values = _REDUCTIONS[pooling](sequence, axis=2, keepdims=True)
            views.append(pool(values, past_end, pooling))
        return ops.expand_dims(ops.stack(views, axis=1), 2)

    def compute_output_shape(self, tokens_shape: Any, channels_shape: Any = None) -> Shape:
        texts, _, dimensions = sequence_shape(tokens_shape, channels_shape)
        return (texts, len(self.poolings), 1, dimensions if self.per_dimension else 1)

    def get_config(self) -> dict[str, Any]:
        config = {"poolings": self.poolings, "per_dimension": self.per_dimension}
        return super().get_config() | config
