import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_mpcnn.layers._backend import fused
from keras_mpcnn.layers._pairs import compare, compared_size, flatten, halves
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class VerticalComparison(keras.layers.Layer):
    """Compare two texts' pooled feature vectors: MP-CNN's vertical comparison.

    Within each pooling, each row of the first text's views is compared with the same row of the
    second's. For `HolisticConvolution`, a row holds the responses of all filters of one width.

    Args:
        units: The measures to take. `"cosine"` and `"euclidean"` give one feature for two rows, and
            `"abs_diff"` gives one for each of their elements.
        all_widths: Whether to compare each row with every row of the other text.
        symmetric: With `all_widths`, whether to average the results for rows (i, j) and (j, i), so
            that swapping the texts changes nothing.

    Call arguments:
        views: The output of a convolution layer, `(2 * pairs, poolings, rows, row_length)`.
        training: Whether large comparisons may be compiled, for speed. The result is the same.

    Returns:
        Features of shape `(pairs, features)`: by default, `poolings * rows * (2 + row_length)` of
        them.

    Example:
        >>> views = np.ones((2, 1, 3, 16))  # one pair, 1 pooling, 3 widths, 16 filters
        >>> tuple(layers.VerticalComparison()(views).shape)
        (1, 54)
    """

    def __init__(
        self,
        units: Sequence[str] = ("cosine", "euclidean", "abs_diff"),
        all_widths: bool = False,
        symmetric: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.units = tuple(units)
        self.all_widths = all_widths
        self.symmetric = symmetric

    def call(self, views: Tensor, training: bool = False) -> Tensor:
        # Compiling takes a second, which only the per-dimension views are large enough to repay.
        is_large = math.prod(views.shape[1:]) > 10_000
        return fused(self._compare)(views) if training and is_large else self._compare(views)

    def _compare(self, views: Tensor) -> Tensor:
        a, b = halves(views)
        _, poolings, rows, _ = views.shape
        if self.all_widths:
            a, b = ops.expand_dims(a, 3), ops.expand_dims(b, 2)
        features = ops.concatenate(compare(a, b, self.units, axis=-1), axis=-1)
        if self.all_widths and self.symmetric:
            features = ops.reshape(features, (-1, poolings, rows * rows, features.shape[-1]))
            i, j = np.triu_indices(rows)
            one_way, other_way = (
                ops.take(features, k, axis=2) for k in (i * rows + j, j * rows + i)
            )
            features = (one_way + other_way) * 0.5
        return flatten(features)

    def compute_output_shape(self, views_shape: Any) -> Shape:
        _, poolings, rows, length = views_shape
        if self.all_widths:
            rows = rows * (rows + 1) // 2 if self.symmetric else rows * rows
        return (pairs_in(views_shape), poolings * rows * compared_size(self.units, length))

    def get_config(self) -> dict[str, Any]:
        names = ("units", "all_widths", "symmetric")
        return super().get_config() | {name: getattr(self, name) for name in names}
