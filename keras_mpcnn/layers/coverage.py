import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_mpcnn.layers._pairs import compare, flatten, join, placed, placed_in_halves
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, pairs_in, serializable

CENTRES = np.linspace(1, 0.1, 7, dtype="float32")
SPREAD = 0.1
MISSED_CENTRES = np.array([0, 0.3, 0.65, 1], "float32")
MISSED_SPREADS = np.array([0.05, 0.15, 0.15, 0.1], "float32")


@serializable
class Coverage(TokenLayer):
    """Summarize how much of each text is matched by the other, by kernel pooling.

    A small network gives each token two positive weights, which start at its rarity. Each text then
    gives 17 features: a soft histogram of its tokens' best cosines with the other text (7 Gaussian
    kernels, and the cosine itself), once as a mean under the first weight and once as a log sum
    under the second, and its log length. The last 3 features are the cosines between the two texts'
    summed vectors: under each weight, and unweighted.

    With `spelling`, each histogram has 7 more columns: 4 kernels over the share of a token's word
    that the other text lacks, that share itself, the same within codes, and whether it is in one.

    Args:
        units: The size of the weighting network's hidden layer.
        symmetric: Whether to give the mean and the absolute difference of the two texts' features,
            so that swapping the texts changes nothing.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts.
        matches: The output of `MatchChannels`, `(2 * pairs, length, 4)`.
        spelling: Optionally, the output of `Spelling`.

    Returns:
        Features of shape `(pairs, 37)`, or with `spelling` `(pairs, 65)`.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> tuple(layers.Coverage()(tokens, layers.MatchChannels()(tokens)).shape)
        (1, 37)
    """

    def __init__(self, units: int = 32, symmetric: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.symmetric = symmetric

    def build(
        self, tokens_shape: dict[str, Shape], matches_shape: Shape, spelling_shape: Any = None
    ) -> None:
        inputs = tokens_shape["vectors"][1]
        self.vector_kernel = self.add_weight((inputs, self.units), name="vector_kernel")
        self.trait_kernel = self.add_weight((2, self.units), name="trait_kernel")
        self.hidden_bias = self.add_weight((self.units,), "zeros", name="hidden_bias")
        self.weight_kernel = self.add_weight((self.units, 2), "zeros", name="weight_kernel")
        softplus_is_one = keras.initializers.Constant(math.log(math.e - 1))
        self.weight_bias = self.add_weight((2,), softplus_is_one, name="weight_bias")

    def token_weights(self, tokens: Tokens) -> Tensor:
        """[U, 2], for each distinct token."""
        traits = ops.concatenate([tokens["rarity"], tokens["is_digit"]], axis=1)
        hidden = tokens["vectors"] @ self.vector_kernel + traits @ self.trait_kernel
        hidden = ops.tanh(hidden + self.hidden_bias)
        return tokens["rarity"] * ops.softplus(hidden @ self.weight_kernel + self.weight_bias)

    def call(self, tokens: Tokens, matches: Tensor, spelling: Any = None) -> Tensor:
        weights = ops.concatenate([self.token_weights(tokens), tokens["present"]], axis=1)

        closest = (matches[:, :, :1] + 1) * 0.5
        parts = [_kernels(closest, CENTRES, SPREAD), closest]
        if spelling is not None:
            missed, in_code = spelling["missed"], spelling["in_code"]
            parts += [_kernels(missed, MISSED_CENTRES, MISSED_SPREADS), missed]
            parts += [missed * in_code, in_code]
        columns = ops.concatenate([*parts, placed(tokens, tokens["present"])], axis=2)
        # One product gives every sum: the last column totals a weight, the last row is unweighted.
        sums, size = flatten(_weighted_sums(placed(tokens, weights), columns)), columns.shape[2]
        ends = [size - 1, size, 2 * size - 1, 3 * size - 1]
        by_first, total, by_second, _, length = ops.split(sums, ends, axis=1)
        logs = ops.log(1 + ops.concatenate([by_second, length], axis=1))
        each_text = ops.concatenate([by_first / (total + 1e-6), logs], axis=1)

        # By way of the directions, which the match channels have gathered already.
        scales = placed_in_halves(tokens, weights * tokens["norms"])
        a, b = map(_weighted_sums, scales, placed_in_halves(tokens, tokens["directions"]))
        (cosines,) = compare(a, b, ["cosine"], axis=2)
        return ops.concatenate([join(each_text, self.symmetric), flatten(cosines)], axis=1)

    def compute_output_shape(
        self, tokens_shape: dict[str, Shape], matches_shape: Shape, spelling_shape: Any = None
    ) -> Shape:
        columns = len(CENTRES) + 1 + (len(MISSED_CENTRES) + 3) * (spelling_shape is not None)
        each_text = 2 * columns + 1
        return (pairs_in(matches_shape), 2 * each_text + 3)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "symmetric": self.symmetric}


def _kernels(values: Tensor, centres: np.ndarray, spreads: float | np.ndarray) -> Tensor:
    sharpness = ops.cast(np.float32(-0.5) / np.square(spreads, dtype="float32"), values.dtype)
    return ops.exp(ops.square(values - ops.cast(centres, values.dtype)) * sharpness)


def _weighted_sums(weights: Tensor, values: Tensor) -> Tensor:
    """[N, L, j] and [N, L, k] to [N, j, k]."""
    return ops.transpose(weights, (0, 2, 1)) @ values
