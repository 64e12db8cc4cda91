"""The whole ONNX file: the tokenizer, the network, and the metadata."""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import OPSET, GraphBuilder, as_model, insert
from keras_mpcnn.export.onnx_default_model import default_model_graph, fits_the_graph
from keras_mpcnn.export.onnx_fusion import fuse
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.frontends.front_end import FRONT_END_NODES
from keras_mpcnn.modeling import parts
from keras_mpcnn.modeling.keras_model import KerasModel, head_signature, named_outputs
from keras_mpcnn.store.trained import TrainedModel

# A file whose projections of all tokens fit in this has onnxruntime compute them as it loads. That
# doubles the speed for single pairs, and adds nothing to the file.
MAX_FOLDED_BYTES = 256 << 20


def build_onnx(source: KerasModel, takes_text: bool) -> onnx.ModelProto:
    trained = source.trained
    is_folded = takes_text and parts.projected_vocabulary_bytes(source.model) <= MAX_FOLDED_BYTES
    if is_folded and fits_the_graph(trained):
        graph = default_model_graph(trained.with_weights(source.weights()))
    else:
        graph = _converted_network(source, takes_text, is_folded)
    if takes_text:
        del graph.input[:]
        insert(graph, 0, tokenizer_graph(trained.tokenizer, ["text_a", "text_b"], output="ids"))
    elif source.front_end.state_shapes:
        del graph.input[:]
        insert(graph, 0, _stacking_graph())
    for value in [*graph.input, *graph.output]:
        value.type.tensor_type.shape.dim[0].dim_param = "n"
    graph.output.sort(key=lambda output: output.name != "score")
    graph.name, graph.doc_string = "mpcnn", ""
    return as_model(graph, _metadata(source.trained))


def build_encoder(source: KerasModel, takes_text: bool) -> onnx.ModelProto:
    """The vector that `search` shortlists by, as a graph from `text` or `ids` to `embedding`."""
    op, embedder = GraphBuilder(FRONT_END_NODES), source.scorer.shortlist_embedder
    vectors = source.front_end.add_embedding(op)
    op("Div", vectors, op("Max", op("ReduceL2", vectors, [1]), np.float32(1e-12)), name="embedding")
    inputs = [] if takes_text else [("ids", TensorProto.INT32, ["n", None])]
    graph = op.graph(
        inputs, [("embedding", TensorProto.FLOAT, ["n", embedder.embed([""]).shape[1]])]
    )
    if takes_text:
        insert(graph, 0, tokenizer_graph(source.trained.tokenizer, ["text"], output="ids"))
    return as_model(graph, {"encoder": embedder.digest})


def _converted_network(source: KerasModel, takes_text: bool, is_folded: bool) -> onnx.GraphProto:
    trained, model = source.trained, source.model
    ids = [tf.TensorSpec((None, None), tf.int32, name) for name in ("ids", "ids_a", "ids_b")]
    if source.front_end.state_shapes:
        graph = _convert(source, parts.head_function(model), head_signature(trained))
        source.front_end.add_states(op := GraphBuilder(FRONT_END_NODES))
        insert(graph, 0, op.graph([], []))
        # The runtime cuts the file at the head's inputs, for which it needs their types.
        names = [spec.name for spec in head_signature(trained)]
        graph.value_info.extend(value for value in graph.input if value.name in names)
    elif takes_text:
        with parts.on_whole_vocabulary(model) if is_folded else nullcontext():
            graph = _convert(source, parts.from_stacked_ids(model), ids[:1])
    else:
        graph = _convert(source, model, ids[1:])
    for table in parts.token_tables(model):
        _store_table(graph, table.name, table.numpy())
    return graph


def _metadata(trained: TrainedModel) -> dict[str, str]:
    """What a program needs to interpret the scores, and to warn of unreadable texts."""
    entries: dict[str, Any] = trained.task.to_json() | {
        "thresholds": trained.thresholds,
        "max_tokens": trained.tokenizer.max_tokens,
        "scripts": sorted(trained.readability.known_scripts),
    }
    return {name: value if name == "task" else json.dumps(value) for name, value in entries.items()}


def _convert(
    source: KerasModel, model: Callable[..., Any], inputs: Sequence[tf.TensorSpec]
) -> onnx.GraphProto:
    """Convert the Keras model or a part of it, with its token tables as inputs for now.

    As constants, tf2onnx would copy them many times over, and store what it computes from them.
    """
    import tf2onnx

    tables, count = parts.token_tables(source.model), len(inputs)
    signature = [*inputs, *(tf.TensorSpec(table.shape, tf.float32, table.name) for table in tables)]

    @tf.function(input_signature=signature, autograph=False)
    def serve(*given: tf.Tensor) -> dict[str, tf.Tensor]:
        with keras.StatelessScope(list(zip(tables, given[count:], strict=True))):
            probabilities = model(list(given[:count]) if count > 1 else given[0])
        return named_outputs(probabilities, source.trained.task)

    graph = tf2onnx.convert.from_function(serve, signature, opset=OPSET)[0].graph
    fuse(graph)
    return graph


def _stacking_graph() -> onnx.GraphProto:
    """As `layers.StackTexts`: from `ids_a` and `ids_b` to `ids`."""
    op, names = GraphBuilder("stack"), ("ids_a", "ids_b")
    widths = [op("Shape", name, start=1) for name in names]
    widest = op("Max", *widths)
    padded = [
        op(
            "Unsqueeze",
            op("Pad", name, op("Concat", [0, 0, 0], op("Sub", widest, width), axis=0)),
            [0],
        )
        for name, width in zip(names, widths, strict=True)
    ]
    both = op("Concat", *padded, axis=0, name="ids_a_and_ids_b_must_have_one_length")
    op("Flatten", both, axis=2, name="ids")
    return op.graph([(name, TensorProto.INT32, ["n", None]) for name in names], [])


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
