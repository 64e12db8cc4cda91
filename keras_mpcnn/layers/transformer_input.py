from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._normalization import layer_norm
from keras_mpcnn.layers._pairs import placed
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable


@serializable
class TransformerInput(keras.layers.Layer):
    """BERT's input: each token's vector plus its position's, then a layer normalization.

    The vectors of `TokenEmbedding` are centred and scaled for the filters. The weight `scale` and
    the position embeddings undo that, so that one table serves both.

    Takes `tokens`. Gives states [N, L, d].

    Args:
        positions: The longest text, in tokens.
        epsilon: Of the layer normalization.
    """

    def __init__(self, positions: int, epsilon: float = 1e-12, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.positions = positions
        self.epsilon = epsilon

    def build(self, tokens_shape: dict[str, Shape]) -> None:
        dimensions = tokens_shape["vectors"][1]
        self.scale = self.add_weight((1,), "ones", trainable=False, name="scale")
        self.table = self.add_weight((self.positions, dimensions), "zeros", name="positions")
        self.gamma = self.add_weight((dimensions,), "ones", name="gamma")
        self.beta = self.add_weight((dimensions,), "zeros", name="beta")

    def call(self, tokens: Tokens) -> Tensor:
        vectors = placed(tokens, tokens["vectors"] * self.scale)
        positions = self.table[: ops.shape(vectors)[1]]
        return layer_norm(vectors + positions, self.gamma, self.beta, self.epsilon)

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (*tokens_shape["ids"], tokens_shape["vectors"][1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"positions": self.positions, "epsilon": self.epsilon}
