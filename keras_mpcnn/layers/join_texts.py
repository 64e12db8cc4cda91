import math
from typing import Any

import keras

from keras_mpcnn.layers._pairs import flatten, join
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class JoinTexts(keras.layers.Layer):
    """Puts the two texts' views side by side, uncompared, as SM-CNN does.

    If `symmetric`, it gives their mean and absolute difference.

    Takes [N, ...]. Gives [n, features].
    """

    def __init__(self, symmetric: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.symmetric = symmetric

    def call(self, views: Tensor) -> Tensor:
        return join(flatten(views), self.symmetric)

    def compute_output_shape(self, views_shape: Any) -> Shape:
        return (pairs_in(views_shape), 2 * math.prod(views_shape[1:]))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"symmetric": self.symmetric}
