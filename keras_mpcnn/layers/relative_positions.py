from typing import Any

import keras
from keras import KerasTensor, ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._types import Shape, Tensor, serializable


@serializable
class RelativePositions(keras.layers.Layer):
    """What MPNet adds to each head's attention, by how far a key stands from its query.

    Takes ids [N, L]. Gives [heads, B, B], where B is the lesser of L and `positions`.
    """

    def __init__(self, positions: int, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.positions = positions
        self.heads = heads

    def build(self, ids_shape: Shape) -> None:
        self.bias = self.add_weight((2 * self.positions - 1, self.heads), "zeros", name="bias")

    def call(self, ids: Tensor) -> Tensor:
        places = ops.arange(ops.minimum(ops.shape(ids)[1], self.positions), dtype="int32")
        rows = places[None, :] - places[:, None] + (self.positions - 1)
        return ops.transpose(gather(ops.convert_to_tensor(self.bias), rows), (2, 0, 1))

    def compute_output_spec(self, ids: KerasTensor) -> KerasTensor:
        return KerasTensor((self.heads, None, None), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"positions": self.positions, "heads": self.heads}
