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
        return own.xp.node(name, *((other, own) if is_reflected else (own, other)))

    return apply


@dataclass(frozen=True)
class Value:
    """An int64 tensor of the graph. `//` and `%` are for numbers that are not negative."""

    xp: "OnnxArrays"
    name: str

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", is_reflected=True)
    __floordiv__, __mod__ = _operator("Div"), _operator("Mod")


class OnnxArrays:
    """To pass as `xp`, in place of `numpy` or `keras.ops`."""

    def __init__(self, op: GraphBuilder) -> None:
        self.op = op

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> Value:
        names = (item.name if isinstance(item, Value) else item for item in inputs)
        return Value(self, self.op(operator, *names, **attributes))

    def integers(self, values: str | np.ndarray) -> Value:
        return self.node("Cast", values, to=TensorProto.INT64)

    def shape(self, matrix: Value) -> tuple[Value, Value]:
        shape = self.node("Shape", matrix)
        return self.node("Gather", shape, 0), self.node("Gather", shape, 1)

    def reshape(self, values: Value, shape: Sequence[Value | int]) -> Value:
        if all(isinstance(size, int) for size in shape):
            return self.node("Reshape", values, shape)
        sizes = (self.node("Unsqueeze", size, [0]) for size in shape)
        return self.node("Reshape", values, self.node("Concat", *sizes, axis=0))

    def arange(self, stop: Value | int, dtype: str) -> Value:
        return self.node("Range", 0, stop, 1)

    def take(self, values: Value, places: Value, axis: int) -> Value:
        return self.node("Gather", values, places, axis=axis)

    def split(self, values: Value, parts: int) -> list[Value]:
        return [Value(self, name) for name in self.op.split(values.name, parts)]

    def concatenate(self, parts: Sequence[Value]) -> Value:
        return self.node("Concat", *parts, axis=0)

    def nonzero(self, vector: Value) -> list[Value]:
        return [self.reshape(self.node("NonZero", vector), [-1])]

    def cumsum(self, values: Value, axis: int) -> Value:
        return self.node("CumSum", values, axis)

    def _reduce(self, name: str, values: Value, axis: Any = None, keepdims: bool = False) -> Value:
        return self.node(name, values, *([] if axis is None else [[axis]]), keepdims=keepdims)

    abs, clip = partialmethod(node, "Abs"), partialmethod(node, "Clip")
    minimum, maximum = partialmethod(node, "Min"), partialmethod(node, "Max")
    min, max = partialmethod(_reduce, "ReduceMin"), partialmethod(_reduce, "ReduceMax")
    sum = partialmethod(_reduce, "ReduceSum")
