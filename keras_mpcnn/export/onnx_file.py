"""The whole ONNX file: the tokenizer, the network from tf2onnx, and the metadata."""

import json
from contextlib import nullcontext

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import OPSET, GraphBuilder, as_model, insert
from keras_mpcnn.export.onnx_fusion import fuse
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.export.serving import named_outputs
from keras_mpcnn.modeling import parts
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.store.trained import TrainedModel

# A file whose projections of all tokens fit in this has onnxruntime compute them as it loads. That
# doubles the speed for single pairs, and adds nothing to the file.
MAX_FOLDED_BYTES = 256 << 20


def build_onnx(source: KerasModel, takes_text: bool) -> onnx.ModelProto:
    is_folded = takes_text and parts.projected_vocabulary_bytes(source.model) <= MAX_FOLDED_BYTES
    with parts.on_whole_vocabulary(source.model) if is_folded else nullcontext():
        graph = _network(source, takes_text)
    fuse(graph)
    for table in parts.token_tables(source.model):
        _store_table(graph, table.name, table.numpy())
    if takes_text:
        del graph.input[:]
        insert(
            graph, 0, tokenizer_graph(source.trained.tokenizer, ["text_a", "text_b"], output="ids")
        )
    for value in [*graph.input, *graph.output]:
        value.type.tensor_type.shape.dim[0].dim_param = "n"
    graph.output.sort(key=lambda output: output.name != "score")
    graph.name, graph.doc_string = "mpcnn", ""
    return as_model(graph, _metadata(source.trained))


def _metadata(trained: TrainedModel) -> dict[str, str]:
    """What a program needs to interpret the scores, and to warn of unreadable texts."""
    entries = trained.task.to_json() | {
        "max_tokens": trained.tokenizer.max_tokens,
        "scripts": sorted(trained.readability.known_scripts),
    }
    return {name: value if name == "task" else json.dumps(value) for name, value in entries.items()}


def _network(source: KerasModel, stacked: bool) -> onnx.GraphProto:
    """Convert the Keras model, with its token tables as inputs for now.

    As constants, tf2onnx would copy them many times over, and store what it computes from them.
    """
    model = parts.from_stacked_ids(source.model) if stacked else source.model
    tables = parts.token_tables(model)
    names = ["ids"] if stacked else ["ids_a", "ids_b"]
    signature = [tf.TensorSpec((None, None), tf.int32, name) for name in names]
    signature += [tf.TensorSpec(table.shape, tf.float32, table.name) for table in tables]

    @tf.function(input_signature=signature, autograph=False)
    def serve(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(list(zip(tables, inputs[len(names) :], strict=True))):
            return named_outputs(
                model(inputs[0] if stacked else list(inputs[:2])), source.trained.task
            )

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
