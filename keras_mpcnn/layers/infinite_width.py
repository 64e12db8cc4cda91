from collections.abc import Sequence
from typing import Any

from keras import ops

from keras_mpcnn.layers._convolution import pool, sequence_of, sequence_shape
from keras_mpcnn.layers._pairs import placed
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable

_REDUCTIONS = {"max": ops.max, "min": ops.min, "mean": ops.mean}


@serializable
class InfiniteWidth(TokenLayer):
    """Global pooling of the word vectors themselves: MP-CNN's window of infinite width.

    It has no weights, and ignores padding.

    Args:
        poolings: Any of `"max"`, `"min"` and `"mean"`.
        per_dimension: Whether to pool each dimension separately. By default all dimensions of all
            tokens are pooled into one number.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts.
        channels: Optional extra features of each token, `(2 * pairs, length, channels)`, which go
            before the vectors' dimensions.

    Returns:
        A tensor of shape `(2 * pairs, poolings, 1, 1)`. With `per_dimension`, its last axis has the
        size `channels + dimensions`.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> tuple(layers.InfiniteWidth(("max", "mean"), per_dimension=True)(tokens).shape)
        (2, 2, 1, 8)
    """

    needs_ids = False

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
