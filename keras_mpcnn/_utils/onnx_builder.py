"""Writing an ONNX graph by hand, as a series of function calls."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from keras_mpcnn.version import __version__

OPSET = 18  # the highest that tf2onnx writes
_IR_VERSION = 8
_VERSIONS = {"": OPSET, "ai.onnx.ml": 2, "com.microsoft": 1}
_DOMAINS = {
    "Tokenizer": "com.microsoft",
    "MatMulIntegerToFloat": "com.microsoft",
    "LabelEncoder": "ai.onnx.ml",
}
Declaration = tuple[str, int, Sequence[int | str | None] | None]  # name, element type, shape


class GraphBuilder:
    """Collects nodes: `op("Add", x, 1)` adds one, and returns the name of its output.

    An input that is a string names another node's output. Any other input becomes a constant.
    `is_plain` asks those who add nodes for no branch, loop, or shape that depends on values.
    """

    def __init__(self, name: str, is_plain: bool = False) -> None:
        self.name, self.is_plain = name, is_plain
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{self.name}/{operator}_{len(self.nodes)}"
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        domain = _DOMAINS.get(operator)
        self.nodes.append(
            helper.make_node(operator, names, [name], name, domain=domain, **attributes)
        )
        return name

    @contextmanager
    def named(self, name: str) -> Iterator[None]:
        """Within this block, the names of new nodes start with this one."""
        before, self.name = self.name, name
        yield
        self.name = before

    def split(self, value: str, parts: int | Sequence[int], axis: int = 0) -> list[str]:
        """Cut a tensor into this many equal parts, or into parts of these sizes."""
        if isinstance(parts, int):
            first, count = self("Split", value, axis=axis, num_outputs=parts), parts
        else:
            first, count = self("Split", value, parts, axis=axis), len(parts)
        self.nodes[-1].output.extend(f"{first}/{part}" for part in range(1, count))
        return list(self.nodes[-1].output)

    def constant(self, value: Any) -> str:
        name = f"{self.name}/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def graph(
        self, inputs: Sequence[Declaration], outputs: Sequence[Declaration]
    ) -> onnx.GraphProto:
        given, got = (
            [helper.make_tensor_value_info(*v) for v in side] for side in (inputs, outputs)
        )
        return helper.make_graph(self.nodes, self.name, given, got, self.constants)


def insert(graph: onnx.GraphProto, place: int, part: onnx.GraphProto) -> None:
    """Put the nodes of `part` before the one at `place`, and take over its inputs."""
    for offset, node in enumerate(part.node):
        graph.node.insert(place + offset, node)
    graph.initializer.extend(part.initializer)
    graph.input.extend(part.input)


def part_of(content: bytes, inputs: Mapping[str, np.ndarray], outputs: Sequence[str]) -> bytes:
    """The file that computes from values like `inputs` to the first of `outputs` that there is.

    Unlike onnx's own extractor, it follows names into subgraphs, and finds a part inside a loop.
    """
    model = onnx.load_from_string(content)
    graphs = [*_graphs(model.graph)]
    output, home = next(
        (name, graph)
        for name in outputs
        for graph in graphs
        if any(name in node.output for node in graph.node)
    )
    needed, nodes = {output}, []
    for node in reversed([*model.graph.node, *(() if home is graphs[0] else home.node)]):
        if not needed.isdisjoint(node.output):
            nodes.append(node)
            inner = (own for attribute in node.attribute for own in _graphs(attribute.g))
            users = [node, *(user for graph in inner for user in graph.node)]
            needed |= {name for user in users for name in user.input} - {"", *inputs}
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(a.dtype), [None] * a.ndim
        )
        for name, a in inputs.items()
    ]
    result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
    constants = [tensor for tensor in model.graph.initializer if tensor.name in needed]
    graph = helper.make_graph(nodes[::-1], "part", declared, [result], constants)
    return as_model(graph, {}).SerializeToString()


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and all of its subgraphs."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def as_model(graph: onnx.GraphProto, metadata: Mapping[str, str]) -> onnx.ModelProto:
    domains = sorted({node.domain for own in _graphs(graph) for node in own.node})
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid(domain, _VERSIONS[domain]) for domain in domains],
        ir_version=_IR_VERSION,
        producer_name="keras-mpcnn",
        producer_version=__version__,
    )
    helper.set_model_props(model, dict(metadata))
    return model
