import math
from typing import Any

import keras

from keras_mpcnn.layers._pairs import flatten, join
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class JoinTexts(keras.layers.Layer):
    """Concatenate the two texts' features without comparing them, as SM-CNN's join layer does.

    Args:
        symmetric: Whether to concatenate their mean and their absolute difference instead, so that
            swapping the texts changes nothing.

    Call arguments:
        views: A tensor of shape `(2 * pairs, ...)`, which is flattened to `features` for each text.

    Returns:
        Features of shape `(pairs, 2 * features)`.

    Example:
        >>> views = np.array([[1.0, 2.0], [3.0, 4.0]])  # one pair: the first text, then the second
        >>> keras.ops.convert_to_numpy(layers.JoinTexts()(views)).tolist()
        [[1.0, 2.0, 3.0, 4.0]]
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
