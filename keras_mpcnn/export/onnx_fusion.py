"""Replacing runs of ONNX nodes with single ones, where onnxruntime does not do so itself.

For one pair, much of the time is the fixed cost of each node. Chains of Add stay as they are, since
Sum runs on one thread and slows large batches.
"""

from collections import Counter

import onnx
from onnx import NodeProto, numpy_helper

_NEGLIGIBLE = 1e-12  # under the root of a feature, this only keeps a gradient finite


def fuse(graph: onnx.GraphProto) -> None:
    """For a graph with no subgraphs, whose nodes are in order."""
    uses = Counter(name for node in graph.node for name in node.input)
    uses.update(output.name for output in graph.output)
    scalars = (tensor for tensor in graph.initializer if not tensor.dims)
    negligible = {t.name for t in scalars if 0 < numpy_helper.to_array(t).item() <= _NEGLIGIBLE}
    computed_with = {name for node in graph.node if node.op_type != "Concat" for name in node.input}
    made: dict[str, NodeProto] = {}  # the nodes that are kept, by their first output

    def private(name: str, *operators: str) -> NodeProto | None:
        """The node that makes this value, if it is one of these and nothing else needs it."""
        node = made.get(name)
        return node if node and node.op_type in operators and uses[name] == 1 else None

    def absorb(node: NodeProto, operator: str, inputs: list[str], *absorbed: NodeProto) -> None:
        node.op_type, node.input[:] = operator, inputs
        for earlier in absorbed:
            del made[earlier.output[0]]

    for node in graph.node:
        first, *others = node.input or [""]
        if node.op_type == "ReduceSum" and (product := private(first, "Mul")):
            if product.input[0] == product.input[1]:
                absorb(node, "ReduceSumSquare", [product.input[0], *others], product)
        elif node.op_type == "Sqrt" and (shifted := private(first, "Add")):
            squares = private(shifted.input[0], "ReduceSumSquare")
            if squares and shifted.input[1] in negligible and node.output[0] not in computed_with:
                node.attribute.extend(squares.attribute)
                absorb(node, "ReduceL2", list(squares.input), shifted, squares)
        made[node.output[0]] = node

    for place in reversed(range(len(graph.node))):
        if graph.node[place].output[0] not in made:
            del graph.node[place]
    needed = {name for node in graph.node for name in node.input}
    for place in reversed(range(len(graph.initializer))):
        if graph.initializer[place].name not in needed:
            del graph.initializer[place]
