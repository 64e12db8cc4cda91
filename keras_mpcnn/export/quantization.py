"""Storing an ONNX file's large weights as 8-bit integers, with a scale for each row.

The arithmetic stays in float32. onnxruntime widens the weights as it loads, so the file is smaller
and as fast as before, and a pair's score still does not depend on its batch.
"""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from keras_mpcnn._utils.onnx_builder import GraphBuilder, insert

_WORTH_QUANTIZING = 1024  # values


def quantize(graph: onnx.GraphProto) -> None:
    for place in reversed(range(len(graph.initializer))):
        name, values = (
            graph.initializer[place].name,
            numpy_helper.to_array(graph.initializer[place]),
        )
        if values.dtype.kind == "f" and values.ndim > 1 and values.size >= _WORTH_QUANTIZING:
            del graph.initializer[place]
            _store(graph, name, values.astype(np.float32))


def _store(graph: onnx.GraphProto, name: str, values: np.ndarray) -> None:
    op = GraphBuilder(f"{name}/int8")
    scales = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-30) / 127
    parts = [op.constant(np.round(values / scales).astype(np.int8)), op.constant(scales)]
    users = [place for place, node in enumerate(graph.node) if name in node.input]
    if [graph.node[place].op_type for place in users] == ["Gather"]:
        lookup = graph.node.pop(users[0])  # so that it widens only its own rows
        parts, name = [op("Gather", part, lookup.input[1]) for part in parts], lookup.output[0]
    op("Mul", op("Cast", parts[0], to=TensorProto.FLOAT), parts[1], name=name)
    insert(graph, users[0], op.graph([], []))
