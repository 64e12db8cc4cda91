"""The whole ONNX file: the tokenizer, the network from tf2onnx, and the metadata."""

import json

import keras
import numpy as np
import onnx
import tensorflow as tf
import tf2onnx
from onnx import TensorProto, helper

from keras_mpcnn.export.onnx_builder import GraphBuilder
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.export.serving import from_stacked_ids, named_outputs
from keras_mpcnn.folder import smallest_exact
from keras_mpcnn.keras_scorer import KerasScorer
from keras_mpcnn.version import __version__

OPSET = 18  # the highest that tf2onnx writes
IR_VERSION = 8
_TABLE = "vectors"


def build_onnx(scorer: KerasScorer, takes_text: bool) -> onnx.ModelProto:
    graph = _network(scorer, takes_text)
    _store_table(graph, scorer.model.get_layer("embedding").vectors.numpy())
    opsets = [helper.make_opsetid("", OPSET)]
    if takes_text:
        _prepend(graph, tokenizer_graph(scorer.tokenizer, output="ids"))
        opsets += [helper.make_opsetid("ai.onnx.ml", 2), helper.make_opsetid("com.microsoft", 1)]
    for value in [*graph.input, *graph.output]:
        value.type.tensor_type.shape.dim[0].dim_param = "n"
    graph.output.sort(key=lambda output: output.name != "score")
    graph.name, graph.doc_string = "mpcnn", ""

    model = helper.make_model(
        graph,
        opset_imports=opsets,
        ir_version=IR_VERSION,
        producer_name="keras-mpcnn",
        producer_version=__version__,
    )
    task = scorer.task.to_json()
    helper.set_model_props(model, {k: v if k == "task" else json.dumps(v) for k, v in task.items()})
    return model


def _network(scorer: KerasScorer, stacked: bool) -> onnx.GraphProto:
    """The vectors are an input here: as a constant, tf2onnx would copy them many times over."""
    model = from_stacked_ids(scorer.model) if stacked else scorer.model
    table = model.get_layer("embedding").vectors
    names = ["ids"] if stacked else ["ids_a", "ids_b"]
    signature = [tf.TensorSpec(table.shape, tf.float32, _TABLE)]
    signature += [tf.TensorSpec((None, None), tf.int32, name) for name in names]

    @tf.function(input_signature=signature, autograph=False)
    def serve(vectors: tf.Tensor, *ids: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope([(table, vectors)]):
            return named_outputs(model(ids[0] if stacked else list(ids)), scorer.task)

    return tf2onnx.convert.from_function(serve, signature, opset=OPSET)[0].graph


def _store_table(graph: onnx.GraphProto, vectors: np.ndarray) -> None:
    """Put the vectors in the file, in a small type, and widen only the rows that a batch uses."""
    (place,) = (i for i, node in enumerate(graph.node) if _TABLE in node.input)
    lookup = graph.node.pop(place)
    op = GraphBuilder("table")
    rows = op("Gather", smallest_exact(vectors), lookup.input[1])
    op("Cast", rows, to=TensorProto.FLOAT, name=lookup.output[0])
    for offset, node in enumerate(op.nodes):
        graph.node.insert(place + offset, node)
    graph.initializer.extend(op.constants)
    graph.input.remove(next(value for value in graph.input if value.name == _TABLE))


def _prepend(graph: onnx.GraphProto, front: onnx.GraphProto) -> None:
    for place, node in enumerate(front.node):
        graph.node.insert(place, node)
    graph.initializer.extend(front.initializer)
    del graph.input[:]
    graph.input.extend(front.input)
