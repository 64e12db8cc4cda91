import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._pairs import compare, flatten, halves, join
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, pairs_in, serializable

_CENTRES = np.linspace(1, 0.1, 7).tolist()
_SPREAD = 0.1


@serializable
class Coverage(keras.layers.Layer):
    """Sums up how much of each text the other one covers.

    A small network gives each token two positive weights, which start at its rarity. Each text
    gives a soft histogram of its tokens' best cosines: its mean under the first weight, and the
    log of its sum under the second. Its log length follows. Last come the cosines of the texts'
    summed vectors: plain, and under each weight.

    Takes `tokens`, and `matches` [N, L, 4] from `MatchChannels`. Gives [n, 37].
    """

    def __init__(self, units: int = 32, symmetric: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.symmetric = symmetric

    def build(self, tokens_shape: dict[str, Shape], matches_shape: Shape) -> None:
        dimensions = tokens_shape["vectors"][2]
        self.vector_kernel = self.add_weight((dimensions, self.units), name="vector_kernel")
        self.trait_kernel = self.add_weight((2, self.units), name="trait_kernel")
        self.hidden_bias = self.add_weight((self.units,), "zeros", name="hidden_bias")
        self.weight_kernel = self.add_weight((self.units, 2), "zeros", name="weight_kernel")
        softplus_is_one = keras.initializers.Constant(math.log(math.e - 1))
        self.weight_bias = self.add_weight((2,), softplus_is_one, name="weight_bias")

    def token_weights(self, tokens: Tokens) -> Tensor:
        """[N, L, 2], with zeros on padding."""
        rarity = ops.expand_dims(tokens["rarity"] * tokens["present"], 2)
        traits = ops.concatenate([rarity, ops.expand_dims(tokens["is_digit"], 2)], axis=2)
        projected = ops.matmul(tokens["distinct"], self.vector_kernel) + self.hidden_bias
        hidden = ops.tanh(gather(projected, tokens["slots"]) + traits @ self.trait_kernel)
        return rarity * ops.softplus(hidden @ self.weight_kernel + self.weight_bias)

    def call(self, tokens: Tokens, matches: Tensor) -> Tensor:
        present = ops.expand_dims(tokens["present"], 2)
        weights = ops.concatenate([self.token_weights(tokens), present], axis=2)
        weights = ops.transpose(weights, (0, 2, 1))

        closest = (matches[:, :, :1] + 1) * 0.5
        bins = ops.exp(ops.square(closest - _CENTRES) * (-0.5 / _SPREAD**2))
        # One product gives every sum: the last column totals a weight, the last row is unweighted.
        sums = weights @ ops.concatenate([bins, closest, present], axis=2)
        means = sums[:, 0, :-1] / (sums[:, 0, -1:] + 1e-6)
        logs = ops.log(1 + ops.concatenate([sums[:, 1, :-1], sums[:, 2, -1:]], axis=1))
        each_text = ops.concatenate([means, logs], axis=1)

        summed = (weights * ops.expand_dims(tokens["norms"], 1)) @ tokens["directions"]
        a, b = halves(summed)
        (cosines,) = compare(a, b, ["cosine"], axis=2)
        return ops.concatenate([join(each_text, self.symmetric), flatten(cosines)], axis=1)

    def compute_output_shape(self, tokens_shape: dict[str, Shape], matches_shape: Shape) -> Shape:
        each_text = 2 * (len(_CENTRES) + 1) + 1
        return (pairs_in(matches_shape), 2 * each_text + 3)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "symmetric": self.symmetric}
