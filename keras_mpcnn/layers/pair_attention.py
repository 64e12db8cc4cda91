import operator
from typing import Any

from keras import ops

from keras_mpcnn.layers._pairs import (
    LARGE,
    crossed,
    placed,
    same_tokens,
    token_cosines,
)
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable


@serializable
class PairAttention(TokenLayer):
    """Attention between the two texts, which gives each token a second vector for the filters.

    Args:
        kind: How that vector is made.

            - `"basic"`: the token's own vector, weighted by a softmax over each token's summed
              cosines with the other text.
            - `"idf"`: the same, with each cosine divided by both tokens' document counts.
            - `"abcnn"` (Yin et al. 2016): the token's `1 / (1 + distance)` to each token of the
              other text, multiplied by a learned matrix.
        max_tokens: For `"abcnn"`, the number of rows of that matrix: one for each position.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts.

    Returns:
        Channels of shape `(2 * pairs, length, dimensions)`, with zeros on padding.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> tuple(layers.PairAttention("basic")(tokens).shape)
        (2, 3, 8)
    """

    def __init__(self, kind: str = "basic", max_tokens: int = 128, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if kind not in ("basic", "idf", "abcnn"):
            raise ValueError(f"kind must be basic, idf or abcnn, not {kind!r}")
        self.kind = kind
        self.max_tokens = max_tokens

    def build(self, tokens_shape: dict[str, Shape]) -> None:
        if self.kind == "abcnn":
            shape = (self.max_tokens, tokens_shape["vectors"][1])
            self.kernel = self.add_weight(name="kernel", shape=shape)

    def matrix(self, tokens: Tokens) -> Tensor:
        """[n, L, L]: what each token of the first text gets from each of the second."""
        if self.kind == "basic":
            return token_cosines(tokens)
        if self.kind == "idf":
            return token_cosines(tokens) * crossed(ops.multiply, tokens, tokens["inverse_count"])
        products = token_cosines(tokens) * crossed(ops.multiply, tokens, tokens["norms"])
        # Not ops.add, which in Keras 3.13 takes a single pair's row for a bias.
        squares = crossed(operator.add, tokens, ops.square(tokens["norms"])) - 2 * products
        # A token is exactly at distance 0 from itself; the root would magnify rounding there.
        distances = ops.sqrt(ops.maximum(squares, 1e-12)) * (1 - same_tokens(tokens))
        return crossed(ops.multiply, tokens, tokens["present"]) / (1 + distances)

    def call(self, tokens: Tokens) -> Tensor:
        matrix = self.matrix(tokens)
        rows = ops.concatenate([matrix, ops.transpose(matrix, (0, 2, 1))], axis=0)
        if self.kind == "abcnn":
            rows = rows[:, :, : self.max_tokens]
            return ops.matmul(rows, self.kernel[: ops.shape(rows)[2]])
        penalties = placed(tokens, (tokens["present"] - 1) * LARGE)[:, :, 0]
        weights = ops.softmax(ops.sum(rows, axis=2) + penalties)
        return ops.expand_dims(weights, 2) * placed(tokens, tokens["vectors"])

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (*tokens_shape["ids"], tokens_shape["vectors"][1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"kind": self.kind, "max_tokens": self.max_tokens}
