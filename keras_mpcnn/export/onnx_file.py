"""The whole ONNX file: the tokenizer, the network from tf2onnx, and the metadata."""

import json
from contextlib import nullcontext

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto

from keras_mpcnn._utils.onnx_builder import OPSET, GraphBuilder, as_model, insert
from keras_mpcnn.export.onnx_fusion import fuse
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.export.serving import from_stacked_ids, named_outputs
from keras_mpcnn.modeling.keras_scorer import KerasScorer
from keras_mpcnn.store.folder import smallest_exact

# A file whose projections of all tokens fit in this has onnxruntime compute them as it loads. That
# doubles the speed for single pairs, and adds nothing to the file.
MAX_FOLDED_BYTES = 256 << 20


def build_onnx(scorer: KerasScorer, takes_text: bool) -> onnx.ModelProto:
    embedding = scorer.model.get_layer("embedding")
    is_folded = takes_text and _folded_bytes(scorer.model) <= MAX_FOLDED_BYTES
    with embedding.whole_table() if is_folded else nullcontext():
        graph = _network(scorer, takes_text)
    fuse(graph)
    for table in embedding.weights:
        _store_table(graph, table.name, table.numpy())
    if takes_text:
        del graph.input[:]
        insert(graph, 0, tokenizer_graph(scorer.tokenizer, ["text_a", "text_b"], output="ids"))
    for value in [*graph.input, *graph.output]:
        value.type.tensor_type.shape.dim[0].dim_param = "n"
    graph.output.sort(key=lambda output: output.name != "score")
    graph.name, graph.doc_string = "mpcnn", ""
    task = scorer.task.to_json()
    return as_model(graph, {k: v if k == "task" else json.dumps(v) for k, v in task.items()})


def _folded_bytes(model: keras.Model) -> int:
    tokens, dimensions = model.get_layer("embedding").vectors.shape
    kernels = model.get_layer("holistic").kernels.values()
    return 4 * tokens * (dimensions + sum(kernel.shape[0] * kernel.shape[2] for kernel in kernels))


def _network(scorer: KerasScorer, stacked: bool) -> onnx.GraphProto:
    """The per-token tables are inputs here. As constants, tf2onnx would copy them many times over,
    and store what it computes from them.
    """
    model = from_stacked_ids(scorer.model) if stacked else scorer.model
    tables = model.get_layer("embedding").weights
    names = ["ids"] if stacked else ["ids_a", "ids_b"]
    signature = [tf.TensorSpec((None, None), tf.int32, name) for name in names]
    signature += [tf.TensorSpec(table.shape, tf.float32, table.name) for table in tables]

    @tf.function(input_signature=signature, autograph=False)
    def serve(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(list(zip(tables, inputs[len(names) :], strict=True))):
            return named_outputs(model(inputs[0] if stacked else list(inputs[:2])), scorer.task)

    return tf2onnx.convert.from_function(serve, signature, opset=OPSET)[0].graph


def _store_table(graph: onnx.GraphProto, name: str, values: np.ndarray) -> None:
    """Turn an input into a constant of a small type. A look-up widens only its own rows."""
    graph.input.remove(next(value for value in graph.input if value.name == name))
    users = [place for place, node in enumerate(graph.node) if name in node.input]
    if not users:
        return
    values[0] = 0
    op = GraphBuilder(f"{name}_table")
    rows = op.constant(smallest_exact(values))
    if [graph.node[place].op_type for place in users] == ["Gather"]:
        lookup = graph.node.pop(users[0])
        rows, name = op("Gather", rows, lookup.input[1]), lookup.output[0]
    op("Cast", rows, to=TensorProto.FLOAT, name=name)
    insert(graph, users[0], op.graph([], []))
