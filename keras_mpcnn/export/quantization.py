"""Large weights as 8-bit integers, in such a way that a pair's score does not depend on its batch.

Most weights are only stored so, with a scale for each row, and onnxruntime widens them as it loads.
A transformer's matrix products can also run in 8 bits, which is faster. onnxruntime's usual dynamic
quantization scales activations by the whole batch, so here each token gets a scale of its own.
Its MatMulNBits does that too, but is slower than float32 on processors without VNNI.
"""

import copy

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from keras_mpcnn._utils.onnx_builder import GraphBuilder, insert
from keras_mpcnn.frontends.front_end import FRONT_END_NODES

_WORTH_QUANTIZING = 1024  # values
_LARGEST_CODE = 63  # with AVX2, the sum of two products must fit in 16 bits


def quantized(original: onnx.GraphProto, integer_products: bool) -> onnx.GraphProto:
    """A copy in 8 bits. `integer_products` are faster and less exact, and need onnxruntime."""
    graph = copy.deepcopy(original)
    if integer_products:
        _multiply_in_8_bits(graph)
    for place in reversed(range(len(graph.initializer))):
        name, values = (
            graph.initializer[place].name,
            numpy_helper.to_array(graph.initializer[place]),
        )
        if _is_large_weight(values):
            del graph.initializer[place]
            _store(graph, name, values.astype(np.float32))
    return graph


def _is_large_weight(values: np.ndarray) -> bool:
    """Rounding would spoil a table of keys, which are whole, or a sparse matrix that picks sums."""
    is_large = values.dtype.kind == "f" and values.ndim > 1 and values.size >= _WORTH_QUANTIZING
    return is_large and bool(2 * np.count_nonzero(values % 1) > values.size)


def _multiply_in_8_bits(graph: onnx.GraphProto) -> None:
    """Replace the transformer's products with its weights."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    for place, node in reversed([*enumerate(graph.node)]):
        is_ours = node.op_type == "MatMul" and node.name.startswith(f"{FRONT_END_NODES}/")
        if is_ours and (tensor := stored.get(node.input[1])):
            product = _integer_product(node.input[0], numpy_helper.to_array(tensor), node.output[0])
            del graph.node[place]
            graph.initializer.remove(tensor)
            insert(graph, place, product)


def _integer_product(tokens: str, kernel: np.ndarray, output: str) -> onnx.GraphProto:
    op, step, zero = GraphBuilder(f"{output}/int8"), np.float32(1 / 127), np.uint8(128)
    largest = op("ReduceMax", op("Abs", tokens), [-1])  # if it is 0, so is the result
    codes = op("QuantizeLinear", op("Div", tokens, largest), step, zero)
    scales = np.maximum(np.abs(kernel).max(axis=0), 1e-30) / _LARGEST_CODE
    kernel_codes = np.round(kernel / scales).astype(np.int8)
    product = op("MatMulIntegerToFloat", codes, kernel_codes, step, scales, zero)
    op("Mul", product, largest, name=output)
    return op.graph([], [])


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
