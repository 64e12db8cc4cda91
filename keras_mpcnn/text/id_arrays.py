"""Arithmetic on padded token ids that runs alike in NumPy, Keras and ONNX.

`xp` is `numpy`, `keras.ops` or an `OnnxArrays`. A condition is an integer, 1 or 0. Arrays have
three axes, so that they broadcast: [texts, the parts of a text, the places in a part].
"""

from typing import Any

Array = Any


class Rows:
    """A matrix [n, L] with 0 after the end of each row."""

    def __init__(self, xp: Any, matrix: Array) -> None:
        self.xp, self._matrix, self._flat = xp, matrix, xp.reshape(matrix, (-1,))
        self.count, self.width = xp.shape(matrix)
        self.numbers = along(xp, 0, self.count)

    def lengths(self) -> Array:
        xp = self.xp
        return xp.reshape(xp.sum(xp.minimum(self._matrix, 1), axis=1), (-1, 1, 1))

    def at(self, places: Array, rows: Array | None = None) -> Array:
        """Each row's values at its places. One outside the matrix gives the nearest inside."""
        xp, rows = self.xp, self.numbers if rows is None else rows
        inside = xp.minimum(xp.maximum(places, 0), self.width - 1)
        return xp.take(self._flat, rows * self.width + inside, axis=0)

    def part(self, places: Array, start: Array, length: Array, rows: Array | None = None) -> Array:
        """`length` values from `start` on, at the places from 0 on. All other places get 0."""
        is_inside = less(self.xp, -1, places) * less(self.xp, places, length)
        return self.at(start + places, rows) * is_inside


def along(xp: Any, axis: int, count: Array) -> Array:
    """The numbers below `count`, along one of the three axes."""
    shape = tuple(-1 if own == axis else 1 for own in range(3))
    return xp.reshape(xp.arange(count, dtype="int32"), shape)


def less(xp: Any, x: Array, y: Array) -> Array:
    return xp.clip(y - x, 0, 1)


def exceeds(xp: Any, size: Array, limit: int) -> Array:
    """As `less`, but also for the size of an axis, which not every engine can clip."""
    return xp.minimum(size // (limit + 1), 1)


def equal(xp: Any, x: Array, y: Array) -> Array:
    return 1 - xp.minimum(xp.abs(x - y), 1)


def zeros_like(xp: Any, counts: Array) -> Array:
    """For values that are not negative. LiteRT's converter would fold `* 0` to the wrong shape."""
    return xp.minimum(counts, 0)


def either(condition: Array, if_so: Array, if_not: Array) -> Array:
    return if_not + condition * (if_so - if_not)


def first_place(xp: Any, condition: Array, places: Array, limit: Array) -> Array:
    """The first of `places` where the condition holds, or else `limit`."""
    return xp.minimum(xp.min(either(condition, places, limit), axis=2, keepdims=True), limit)


def divided_up(number: Array, divisor: Array) -> Array:
    return (number + divisor - 1) // divisor
