"""The few operations where TensorFlow can do much better than `keras.ops` lets it.

Each has a `keras.ops` form for the other backends. No other module of `layers` names a backend.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any

import keras
from keras import ops

from keras_mpcnn.layers._types import Tensor

_ON_TENSORFLOW = keras.backend.backend() == "tensorflow"
if _ON_TENSORFLOW:
    import tensorflow as tf

_has_fixed_shapes = ContextVar("has_fixed_shapes", default=False)


@contextmanager
def fixed_shapes() -> Iterator[None]:
    """In graphs traced within, `distinct` gives no shape that depends on values."""
    before = _has_fixed_shapes.set(True)
    try:
        yield
    finally:
        _has_fixed_shapes.reset(before)


def gather(table: Tensor, rows: Tensor) -> Tensor:
    """`ops.take` wraps negative indices, which costs an exported graph ten nodes each time."""
    return tf.gather(table, rows) if _ON_TENSORFLOW else ops.take(table, rows, axis=0)


def argmax(values: Tensor, axis: int) -> Tensor:
    """`ops.argmax` looks at the bits of a float, which LiteRT can't."""
    return tf.argmax(values, axis, tf.int32) if _ON_TENSORFLOW else ops.argmax(values, axis)


def _nonzero(vector: Tensor) -> list[Tensor]:
    """`ops.nonzero` unstacks int64, which LiteRT can't."""
    return [tf.cast(tf.reshape(tf.where(vector > 0), [-1]), tf.int32)]


# To pass as the `xp` of `text.id_arrays`.
id_arrays = SimpleNamespace(**vars(ops) | ({"nonzero": _nonzero} if _ON_TENSORFLOW else {}))


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function of tensors with XLA, once for each shape. It can't be exported to ONNX."""
    return tf.function(function, jit_compile=True, autograph=False) if _ON_TENSORFLOW else function


def distinct(ids: Tensor) -> tuple[Tensor, Tensor]:
    """The distinct values of a vector, in their order of appearance, and each item's place there.

    A compiler needs fixed shapes, so under one every item counts as distinct.
    """
    may_vary = _ON_TENSORFLOW and not _has_fixed_shapes.get()
    if may_vary and tf.__internal__.get_enclosing_xla_context() is None:
        return tuple(tf.unique(ids))
    return ids, ops.arange(ops.shape(ids)[0], dtype="int32")


def is_tensorflow_on_cpu() -> bool:
    return _ON_TENSORFLOW and not tf.config.get_visible_devices("GPU")


def sum_of_items(tables: list[Tensor], rows: list[Tensor], known: Tensor) -> Tensor:
    """The sum over i of `tables[i][rows[i][n, f], f]`, which is `known` but lacks its gradient.

    For TensorFlow only.
    """

    @tf.custom_gradient
    def total(*tables: Tensor) -> tuple[Tensor, Callable[[Tensor], list[Tensor]]]:
        columns, size = tables[0].shape[1], tf.size(tables[0])

        def gradients(upstream: Tensor) -> list[Tensor]:
            places = (row * columns + tf.range(columns) for row in rows)
            flat = (tf.math.unsorted_segment_sum(upstream, place, size) for place in places)
            return [tf.reshape(values, (-1, columns)) for values in flat]

        return tf.identity(known), gradients

    return total(*tables)
