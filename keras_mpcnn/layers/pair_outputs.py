from typing import Any

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._types import Tensor, serializable
from keras_mpcnn.layers.text_embedding import pooled


@serializable
class PairOutputs(keras.layers.Layer):
    """All that a cross-encoder says of a pair, with the classifier that it was published with.

    Takes the states [n, J, d] of joined pairs, and the `ids` and `places` of `FramePairs`. Gives
    the states of the stacked texts, [N, L, d], and a summary [n, 2d + classes]: the first token's
    state, the mean state, and the classifier's logits.
    """

    def __init__(self, classes: int, positions: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.classes = classes
        self.positions = positions

    def build(self, states_shape: Any, ids_shape: Any, places_shape: Any) -> None:
        d = states_shape[2]
        self.hidden_kernel = self.add_weight((d, d), name="hidden_kernel")
        self.hidden_bias = self.add_weight((d,), "zeros", name="hidden_bias")
        self.output_kernel = self.add_weight((d, self.classes), name="output_kernel")
        self.output_bias = self.add_weight((self.classes,), "zeros", name="output_bias")

    def call(self, states: Tensor, ids: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        first, mean = (pooled(states, ids, kind, self.positions) for kind in ("first", "mean"))
        hidden = ops.tanh(first @ self.hidden_kernel + self.hidden_bias)
        logits = hidden @ self.output_kernel + self.output_bias
        by_text = gather(ops.reshape(states, (-1, states.shape[2])), places)
        return by_text, ops.concatenate([first, mean, logits], axis=1)

    def compute_output_spec(self, states: Any, ids: Any, places: Any) -> tuple[Tensor, Tensor]:
        d = states.shape[2]
        return KerasTensor((*places.shape, d)), KerasTensor((ids.shape[0], 2 * d + self.classes))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"classes": self.classes, "positions": self.positions}
