from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._pairs import compare, compared_size, flatten, halves
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class HorizontalComparison(keras.layers.Layer):
    """Compare two texts filter by filter: MP-CNN's horizontal comparison.

    For each pooling and filter, a text has a vector with one value for each width. This layer
    measures the distance between the two texts' vectors.

    Args:
        units: The measures to take. `"cosine"` and `"euclidean"` give one feature for each vector,
            and `"abs_diff"` gives one for each of its elements.

    Call arguments:
        views: The output of `HolisticConvolution`, `(2 * pairs, poolings, widths, filters)`.
        scalars: Optional values of shape `(2 * pairs, poolings, 1, 1)`, as from `InfiniteWidth`,
            which are appended to every filter's vector.

    Returns:
        Features of shape `(pairs, features)`: by default, `2 * poolings * filters` of them.

    Example:
        >>> views = np.ones((2, 1, 3, 16))  # one pair, 1 pooling, 3 widths, 16 filters
        >>> tuple(layers.HorizontalComparison()(views).shape)
        (1, 32)
    """

    def __init__(self, units: Sequence[str] = ("cosine", "euclidean"), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = tuple(units)

    def call(self, views: Tensor, scalars: Tensor = None) -> Tensor:
        if scalars is not None:
            views = ops.concatenate([views, ops.tile(scalars, (1, 1, 1, views.shape[3]))], axis=2)
        a, b = halves(views)
        return flatten(ops.concatenate(compare(a, b, self.units, axis=2), axis=2))

    def compute_output_shape(self, views_shape: Any, scalars_shape: Any = None) -> Shape:
        _, poolings, widths, filters = views_shape
        size = compared_size(self.units, widths + (scalars_shape is not None))
        return (pairs_in(views_shape), poolings * size * filters)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units}
