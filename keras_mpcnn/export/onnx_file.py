"""The whole ONNX file: the tokenizer, the network, and the metadata."""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import OPSET, Declaration, GraphBuilder, as_model, insert
from keras_mpcnn.export.onnx_buckets import by_length
from keras_mpcnn.export.onnx_excerpts import on_excerpts, on_plain_excerpts
from keras_mpcnn.export.onnx_fusion import fuse
from keras_mpcnn.export.onnx_network import fits_the_graph, network_graph
from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.frontends.front_end import FRONT_END_NODES
from keras_mpcnn.layers._backend import fixed_shapes
from keras_mpcnn.modeling import parts
from keras_mpcnn.modeling.keras_model import KerasModel, head_signature
from keras_mpcnn.runtime.onnx_engine import NETWORK_OUTPUT
from keras_mpcnn.store.trained import TrainedModel

# A file whose projections of all tokens fit in this has onnxruntime compute them as it loads. That
# doubles the speed for single pairs, and adds nothing to the file.
MAX_FOLDED_BYTES = 256 << 20
_NEVER_LARGE = 128  # tokens. Texts that may be longer are scored in buckets, to bound the memory
_CONVERTED = "converted"
FLOAT = TensorProto.FLOAT


@dataclass(frozen=True)
class OnnxFile:
    """A file in two steps, so that its `graph`, which holds the weights, can be quantized."""

    graph: onnx.GraphProto
    finish: Callable[[onnx.GraphProto], onnx.ModelProto]

    def whole(self) -> onnx.ModelProto:
        return self.finish(self.graph)


def build_onnx(source: KerasModel, takes_text: bool, is_plain: bool = False) -> OnnxFile:
    """A plain file takes ids, and has no branch, loop, or shape that depends on values."""
    trained, around = source.trained, partial(_around, source.trained, takes_text, is_plain)
    is_folded = takes_text and parts.projected_vocabulary_bytes(source.model) <= MAX_FOLDED_BYTES
    has_states = bool(source.front_end.state_shapes)
    is_looped = not is_plain and trained.config.model.max_tokens > _NEVER_LARGE
    if (not is_plain if has_states else is_folded) and fits_the_graph(trained):
        network = network_graph(trained.with_weights(source.weights()))
        is_looped &= has_states  # it has buckets of its own for all that follows them
    else:
        with fixed_shapes() if is_plain else nullcontext():
            network = _converted(source, is_folded, is_plain)
    return OnnxFile(network, partial(around, source.front_end.pairs_per_bucket * is_looped))


def _around(
    trained: TrainedModel, takes_text: bool, is_plain: bool, bucket: int, network: onnx.GraphProto
) -> onnx.ModelProto:
    """From the inputs to the network's "ids", and from its output to those of the file."""
    op, task = GraphBuilder("file", is_plain), trained.task
    op.constants.extend(network.initializer)

    def run_network(op: GraphBuilder, ids: str) -> str:
        op("Identity", ids, name="ids")
        op.nodes.extend(network.node)
        return NETWORK_OUTPUT

    def in_buckets(ids: str) -> str:
        def run_bucket(turn: GraphBuilder, texts: list[str]) -> str:
            return run_network(turn, _stacked(turn, *texts))

        return by_length(op, ids, run_bucket, len(task.labels), bucket)

    run = in_buckets if bucket else partial(run_network, op)
    inputs: list[Declaration] = [
        (f"ids_{side}", TensorProto.INT32, ["n", f"length_{side}"]) for side in "ab"
    ]
    if takes_text:
        inputs = [(f"text_{side}", TensorProto.STRING, ["n"]) for side in "ab"]
        tokenizer = tokenizer_graph(trained.tokenizer, ["text_a", "text_b"], "whole_texts")
        op.nodes.extend(tokenizer.node)
        op.constants.extend(tokenizer.initializer)
        result = on_excerpts(op, trained, "whole_texts", run)
    elif is_plain and trained.excerpter:
        result = on_plain_excerpts(op, trained, ["ids_a", "ids_b"], run)
    else:
        result = on_excerpts(op, trained, _stacked(op, "ids_a", "ids_b"), run)
    op("Identity", result, name="probabilities")
    if task.score_weights is None:
        op("ReduceMax", "probabilities", [1], keepdims=0, name="score")
    else:
        op("MatMul", "probabilities", task.score_weights.astype(np.float32), name="score")
    outputs = [("score", FLOAT, ("n",)), ("probabilities", FLOAT, ("n", len(task.labels)))]
    graph = op.graph(inputs, outputs)
    graph.name = "mpcnn"
    return as_model(graph, _metadata(trained))


def build_encoder(source: KerasModel, takes_text: bool, is_plain: bool = False) -> OnnxFile:
    """The vector that `search` shortlists by, as a graph from `text` or `ids` to `embedding`."""
    op, embedder = GraphBuilder(FRONT_END_NODES, is_plain), source.scorer.shortlist_embedder
    vectors = source.front_end.add_embedding(op)
    op("Div", vectors, op("Max", op("ReduceL2", vectors, [1]), np.float32(1e-12)), name="embedding")
    inputs = [] if takes_text else [("ids", TensorProto.INT32, ["n", "length"])]
    graph = op.graph(
        inputs, [("embedding", TensorProto.FLOAT, ["n", embedder.embed([""]).shape[1]])]
    )
    if takes_text:
        insert(graph, 0, tokenizer_graph(source.trained.tokenizer, ["text"], output="ids"))
    return OnnxFile(graph, partial(as_model, metadata={"encoder": embedder.digest}))


def _converted(source: KerasModel, is_folded: bool, is_plain: bool) -> onnx.GraphProto:
    model, signature = source.model, head_signature(source.trained)
    if source.front_end.state_shapes:
        graph = _convert(source, parts.head_function(model), signature)
        source.front_end.add_states(op := GraphBuilder(FRONT_END_NODES, is_plain))
        insert(graph, 0, op.graph([], []))
    else:
        with parts.on_whole_vocabulary(model) if is_folded else nullcontext():
            graph = _convert(source, parts.from_stacked_ids(model), signature)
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
            return {_CONVERTED: model(list(given[:count]) if count > 1 else given[0])}

    graph = tf2onnx.convert.from_function(serve, signature, opset=OPSET)[0].graph
    if not any(a.HasField("g") for node in graph.node for a in node.attribute):  # as an LSTM may
        fuse(graph)
    graph.node.append(onnx.helper.make_node("Identity", [_CONVERTED], [NETWORK_OUTPUT]))
    return graph


def _stacked(op: GraphBuilder, *texts: str) -> str:
    """As `layers.StackTexts`."""
    widths = [op("Shape", ids, start=1) for ids in texts]
    widest = op("Max", *widths)
    paddings = (op("Concat", [0, 0, 0], op("Sub", widest, width), axis=0) for width in widths)
    padded = [op("Unsqueeze", op("Pad", *own), [0]) for own in zip(texts, paddings, strict=True)]
    both = op("Concat", *padded, axis=0, name=f"{op.name}/ids_a_and_ids_b_must_have_one_length")
    return op("Flatten", both, axis=2)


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
