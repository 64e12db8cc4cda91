"""Large weights as 8-bit integers, in such a way that a pair's score does not depend on its batch.

Most weights are only stored so, with a scale for each row, and onnxruntime widens them as it loads.
A transformer's matrix products also run in 8 bits, which is faster. onnxruntime's usual dynamic
quantization is not used, since it scales activations by the whole batch.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from keras_mpcnn._utils.onnx_builder import GraphBuilder, insert
from keras_mpcnn.runtime.transformer_graph import GRAPH_NAME

_WORTH_QUANTIZING = 1024  # values
_BLOCK = 32  # inputs of a product that share one scale. 128 doubles the error


def quantize(graph: onnx.GraphProto, standard_operators: bool) -> None:
    if not standard_operators:
        _multiply_in_8_bits(graph)
    for place in reversed(range(len(graph.initializer))):
        name, values = (
            graph.initializer[place].name,
            numpy_helper.to_array(graph.initializer[place]),
        )
        if values.dtype.kind == "f" and values.ndim > 1 and values.size >= _WORTH_QUANTIZING:
            del graph.initializer[place]
            _store(graph, name, values.astype(np.float32))


def _multiply_in_8_bits(graph: onnx.GraphProto) -> None:
    """Turn the transformer's products with its weights into onnxruntime's MatMulNBits."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        is_ours = node.op_type == "MatMul" and node.name.startswith(f"{GRAPH_NAME}/")
        if not (is_ours and (tensor := stored.get(node.input[1]))):
            continue
        kernel = numpy_helper.to_array(tensor)
        (inputs, outputs), block = kernel.shape, math.gcd(len(kernel), _BLOCK)
        if block < 16:  # the operator's smallest
            continue
        blocks = kernel.T.reshape(outputs, -1, block)
        scales = np.maximum(np.abs(blocks).max(axis=2, keepdims=True), 1e-30) / 127
        codes = (np.round(blocks / scales) + 128).astype(np.uint8)
        tensor.CopyFrom(numpy_helper.from_array(codes, tensor.name))
        graph.initializer.append(numpy_helper.from_array(scales.ravel(), f"{tensor.name}/scales"))
        settings = {"K": inputs, "N": outputs, "bits": 8, "block_size": block, "accuracy_level": 4}
        node.op_type, node.domain = "MatMulNBits", "com.microsoft"
        node.input.append(f"{tensor.name}/scales")
        node.attribute.extend(helper.make_attribute(*item) for item in settings.items())


def _store(graph: onnx.GraphProto, name: str, values: np.ndarray) -> None:
    op = GraphBuilder(f"{name}/int8")
    scales = np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-30) / 127
    parts = [op.constant(np.round(values / scales).astype(np.int8)), op.constant(scales)]
    users = [place for place, node in enumerate(graph.node) if name in node.input]
    if [graph.node[place].op_type for place in users] == ["Gather"]:
        lookup = graph.node.pop(users[0])  # so that it widens only its own rows
        parts, name = [op("Gather", part, lookup.input[1]) for part in parts], lookup.output[0]
    op("Mul", op("Cast", parts[0], to=TensorProto.FLOAT), parts[1], name=name)
    insert(graph, min(users, default=0), op.graph([], []))  # with no users here, a subgraph has it
