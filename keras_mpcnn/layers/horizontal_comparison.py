from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._pairs import compare, compared_size, flatten, halves
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class HorizontalComparison(keras.layers.Layer):
    """Compares, for each filter, the vector of its pooled values across the widths.

    Takes views [N, poolings, widths, filters], and optional `scalars` [N, poolings, 1, 1] that
    join each filter's vector. Gives [n, features].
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
