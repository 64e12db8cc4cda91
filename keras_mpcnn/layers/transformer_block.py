import math
from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._normalization import layer_norm
from keras_mpcnn.layers._pairs import LARGE
from keras_mpcnn.layers._types import Shape, Tensor, serializable


@serializable
class TransformerBlock(keras.layers.Layer):
    """One layer of a BERT encoder: self-attention, then a feed-forward network with GELU.

    Each of the two is added to its input, and the sum is normalized.

    Takes states [N, L, d], and their `ids` [N, L], in which 0 marks padding, and any `bias` from
    `RelativePositions`. Gives [N, L, d].

    Args:
        heads: The number of attention heads, which must divide d.
        intermediate_units: The width of the feed-forward network.
        epsilon: Of the layer normalizations.
        positions: A longer text is in blocks of this length, each of which attends to itself.
    """

    def __init__(
        self,
        heads: int,
        intermediate_units: int,
        epsilon: float = 1e-12,
        positions: int = 512,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.intermediate_units = intermediate_units
        self.epsilon = epsilon
        self.positions = positions

    def build(self, states_shape: Any, ids_shape: Shape, bias_shape: Any = None) -> None:
        d, wide = states_shape[2], self.intermediate_units
        shapes = {"qkv": (d, 3 * d), "attention_output": (d, d), "up": (d, wide), "down": (wide, d)}
        self.kernels, self.biases, self.gammas, self.betas = {}, {}, {}, {}
        for name, shape in shapes.items():
            self.kernels[name] = self.add_weight(shape, name=f"{name}_kernel")
            self.biases[name] = self.add_weight(shape[1:], "zeros", name=f"{name}_bias")
        for name in ("attention", "output"):
            self.gammas[name] = self.add_weight((d,), "ones", name=f"{name}_gamma")
            self.betas[name] = self.add_weight((d,), "zeros", name=f"{name}_beta")

    def call(self, states: Tensor, ids: Tensor, bias: Tensor = None) -> Tensor:
        length, dimensions = ops.shape(ids)[1], states.shape[2]
        rows = ops.reshape(states, (-1, dimensions))  # one large product is faster than N small
        attended = self._attend(self._dense("qkv", rows), ids, bias)
        attended = self._dense("attention_output", attended)
        rows = self._normalize("attention", rows + attended)
        hidden = self._dense("up", rows)
        hidden = hidden * 0.5 * (1 + ops.erf(hidden / math.sqrt(2)))  # `ops.gelu` does not export
        rows = self._normalize("output", rows + self._dense("down", hidden))
        return ops.reshape(rows, (-1, length, dimensions))

    def _attend(self, qkv: Tensor, ids: Tensor, bias: Tensor) -> Tensor:
        length = ops.minimum(ops.shape(ids)[1], self.positions)
        size = qkv.shape[1] // (3 * self.heads)
        by_head = ops.transpose(ops.reshape(qkv, (-1, length, 3 * self.heads, size)), (0, 2, 1, 3))
        query, key, value = ops.split(by_head, 3, axis=1)
        penalties = ops.reshape(ops.cast(ops.equal(ids, 0), qkv.dtype), (-1, 1, 1, length)) * -LARGE
        scores = query @ ops.transpose(key, (0, 1, 3, 2)) / math.sqrt(size) + penalties
        scores = scores if bias is None else scores + bias
        attended = ops.transpose(ops.softmax(scores) @ value, (0, 2, 1, 3))
        return ops.reshape(attended, (-1, self.heads * size))

    def _dense(self, name: str, rows: Tensor) -> Tensor:
        return rows @ self.kernels[name] + self.biases[name]

    def _normalize(self, name: str, rows: Tensor) -> Tensor:
        return layer_norm(rows, self.gammas[name], self.betas[name], self.epsilon)

    def compute_output_shape(
        self, states_shape: Shape, ids_shape: Shape, bias_shape: Any = None
    ) -> Shape:
        return states_shape

    def get_config(self) -> dict[str, Any]:
        names = ("heads", "intermediate_units", "epsilon", "positions")
        return super().get_config() | {name: getattr(self, name) for name in names}
