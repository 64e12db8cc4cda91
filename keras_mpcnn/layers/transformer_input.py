from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._normalization import layer_norm
from keras_mpcnn.layers._pairs import placed
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable


@serializable
class TransformerInput(keras.layers.Layer):
    """BERT's input: each token's vector plus its position's, then a layer normalization.

    The vectors of `TokenEmbedding` are centred and scaled for the filters. The weight `scale` and
    the position embeddings undo that, so that one table serves both.

    Takes `tokens` and, for pairs, any `segments` [N, L] of 0 and 1. Gives states [N, L, d].

    Args:
        positions: How many tokens it reads at once. After that many, positions start again.
        epsilon: Of the layer normalization.
    """

    def __init__(self, positions: int, epsilon: float = 1e-12, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.positions = positions
        self.epsilon = epsilon

    def build(self, tokens_shape: dict[str, Shape], segments_shape: Any = None) -> None:
        dimensions = tokens_shape["vectors"][1]
        self.scale = self.add_weight((1,), "ones", trainable=False, name="scale")
        self.table = self.add_weight((self.positions, dimensions), "zeros", name="positions")
        self.gamma = self.add_weight((dimensions,), "ones", name="gamma")
        self.beta = self.add_weight((dimensions,), "zeros", name="beta")
        if segments_shape is not None:
            self.second_segment = self.add_weight((dimensions,), "zeros", name="second_segment")

    def call(self, tokens: Tokens, segments: Tensor = None) -> Tensor:
        vectors = placed(tokens, tokens["vectors"] * self.scale)
        if segments is not None:
            vectors += ops.expand_dims(ops.cast(segments, vectors.dtype), 2) * self.second_segment
        places = ops.arange(ops.shape(vectors)[1], dtype="int32") % self.positions
        positions = gather(ops.convert_to_tensor(self.table), places)
        return layer_norm(vectors + positions, self.gamma, self.beta, self.epsilon)

    def compute_output_shape(self, tokens_shape: Any, segments_shape: Any = None) -> Shape:
        return (*tokens_shape["ids"], tokens_shape["vectors"][1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"positions": self.positions, "epsilon": self.epsilon}
