"""A few of NumPy's functions as ONNX nodes, so that arithmetic on ids is written only once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.onnx_builder import GraphBuilder


def _operator(name: str, is_reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(own: "Value", other: Any) -> "Value":
        return own.xp.elementwise(name, *((other, own) if is_reflected else (own, other)))

    return apply


@dataclass(frozen=True)
class Value:
    """An int32 tensor of the graph. `//` and `%` are for numbers that are not negative.

    What is computed from shapes alone stays int64, as ONNX has it.
    """

    xp: "OnnxArrays"
    name: str
    is_size: bool = False

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", is_reflected=True)
    __floordiv__, __mod__ = _operator("Div"), _operator("Mod")


class OnnxArrays:
    """To pass as `xp`, in place of `numpy` or `keras.ops`."""

    def __init__(self, op: GraphBuilder) -> None:
        self.op = op

    def elementwise(self, operator: str, *inputs: Value | int) -> Value:
        is_size = all(item.is_size for item in inputs if isinstance(item, Value))
        return Value(
            self, self.op(operator, *(self._as(is_size, item) for item in inputs)), is_size
        )

    def integers(self, values: str | np.ndarray) -> Value:
        return Value(self, self.op("Cast", values, to=TensorProto.INT32))

    def shape(self, matrix: Value) -> list[Value]:
        shape = self.op("Shape", matrix.name)
        return [Value(self, self.op("Gather", shape, axis), is_size=True) for axis in (0, 1)]

    def reshape(self, values: Value, shape: Sequence[Value | int]) -> Value:
        op = self.op
        sizes: Any = shape
        if any(isinstance(size, Value) for size in shape):
            sizes = op("Concat", *(op("Unsqueeze", self._as(True, s), [0]) for s in shape), axis=0)
        return Value(self, op("Reshape", values.name, sizes))

    def squeeze(self, values: Value, axis: int) -> Value:
        return Value(self, self.op("Squeeze", values.name, [axis]))

    def arange(self, stop: Value | int, dtype: str) -> Value:
        return self.integers(self.op("Range", 0, self._as(True, stop), 1))

    def take(self, values: Value, places: Value, axis: int) -> Value:
        return Value(self, self.op("Gather", values.name, places.name, axis=axis))

    def split(self, values: Value, parts: int) -> list[Value]:
        return [Value(self, name) for name in self.op.split(values.name, parts)]

    def concatenate(self, parts: Sequence[Value]) -> Value:
        return Value(self, self.op("Concat", *(part.name for part in parts), axis=0))

    def nonzero(self, vector: Value) -> list[Value]:
        return [self.reshape(self.integers(self.op("NonZero", vector.name)), [-1])]

    def cumsum(self, values: Value, axis: int) -> Value:
        return Value(self, self.op("CumSum", values.name, axis))

    def clip(self, values: Value, least: int, most: int) -> Value:
        return self.minimum(self.maximum(values, least), most)  # TensorRT clips only floats

    def _reduce(self, name: str, values: Value, axis: Any = None, keepdims: bool = False) -> Value:
        axes = [] if axis is None else [[axis]]
        return Value(self, self.op(name, values.name, *axes, keepdims=keepdims))

    def _as(self, is_size: bool, item: Value | int) -> Any:
        if not isinstance(item, Value):
            return np.int64(item) if is_size else np.int32(item)
        kind = TensorProto.INT64 if is_size else TensorProto.INT32
        return item.name if item.is_size == is_size else self.op("Cast", item.name, to=kind)

    abs = partialmethod(elementwise, "Abs")
    minimum, maximum = partialmethod(elementwise, "Min"), partialmethod(elementwise, "Max")
    min, max = partialmethod(_reduce, "ReduceMin"), partialmethod(_reduce, "ReduceMax")
    sum = partialmethod(_reduce, "ReduceSum")
