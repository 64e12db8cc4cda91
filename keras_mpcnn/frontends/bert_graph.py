"""The transformer as an ONNX graph, for exports and for scoring without TensorFlow.

It is written by hand, since it can then skip padding: outside the attention, all tokens of a batch
are rows of one matrix. Every export is verified against the Keras layers.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.forks import PerProcess
from keras_mpcnn._utils.onnx_arrays import OnnxArrays, Value
from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model
from keras_mpcnn.frontends.bert import (
    DISTANCES,
    INPUT_LAYER,
    PAIR_LAYER,
    SECOND_SEGMENT,
    Transformer,
    block_name,
)
from keras_mpcnn.frontends.front_end import FRONT_END_NODES
from keras_mpcnn.frontends.transformer import Encode
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.store.weights import Weights
from keras_mpcnn.text.id_arrays import equal

FLOAT, INT32, INT64 = TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64
Table = str | np.ndarray  # the word vectors


def onnx_encoder(add_nodes: Callable[[GraphBuilder, str], list[str]]) -> Encode:
    """The transformer alone, as a function of padded ids."""

    def content() -> bytes:
        op = GraphBuilder(FRONT_END_NODES)
        outputs = [(name, FLOAT, None) for name in add_nodes(op, "ids")]
        graph = op.graph([("ids", TensorProto.INT32, [None, None])], outputs)
        return as_model(graph, {}).SerializeToString()

    session = PerProcess(lambda: open_session(content(), shares_cores=True))
    return lambda ids: tuple(session.get().run(None, {"ids": ids}))


def add_text_encoder(
    op: GraphBuilder, shape: Transformer, weights: Weights, ids: str, table: Table
) -> list[str]:
    """From ids [N, L] to the states of the framed texts, embeddings [N, d], and the framed ids."""
    xp = OnnxArrays(op)
    framed = shape.frame.around_texts(xp, Value(xp, ids))
    states = op("Gather", *_encoded(op, shape, weights, framed, table))
    pooled = _pooled(op, shape, states, framed, shape.pooling)
    return [states, op("Div", pooled, op("ReduceL2", pooled, [1])), framed.name]


def add_pair_encoder(
    op: GraphBuilder, shape: Transformer, weights: Weights, ids: str, table: Table, symmetric: bool
) -> list[str]:
    """From stacked ids [N, L] to the outputs of `layers.PairOutputs`."""
    xp = OnnxArrays(op)
    joined = shape.frame.around_pairs(xp, Value(xp, ids), symmetric, op.is_plain)
    rows, slots = _encoded(op, shape, weights, joined.ids, table, joined.segments)
    states, classifier = op("Gather", rows, slots), _Layer(op, shape, weights, PAIR_LAYER)
    first, mean = (_pooled(op, shape, states, joined.ids, kind) for kind in ("first", "mean"))
    logits = classifier.dense("output", op("Tanh", classifier.dense("hidden", first)))
    by_text = op("Gather", rows, op("Gather", op("Reshape", slots, [-1]), joined.places.name))
    return [by_text, op("Concat", first, mean, logits, axis=1)]


def _encoded(
    op: GraphBuilder,
    shape: Transformer,
    weights: Weights,
    ids: Value,
    table: Table,
    segments: Value | None = None,
) -> tuple[str, str]:
    """The states of all tokens of the framed `ids` [N, L] as rows, and each place's row."""
    xp = ids.xp
    texts, length = xp.shape(ids)
    width, present = xp.minimum(length, shape.positions), xp.reshape(xp.minimum(ids, 1), (-1,))
    # `places` picks the tokens out of the padded batch, and `slots` puts them back.
    if op.is_plain:  # then the padding is computed too
        places = slots = xp.arange(texts * length, "int32")
    else:
        places, slots = xp.nonzero(present)[0], xp.cumsum(present, 0) - 1
    mask = op("Cast", xp.reshape(present, (-1, 1, 1, width)).name, to=FLOAT)
    penalties = op("Mul", op("Sub", mask, np.float32(1)), np.float32(1e4))
    if DISTANCES in weights:
        keys = xp.arange(width, "int32")
        distances = keys - xp.reshape(keys, (-1, 1)) + (shape.positions - 1)
        penalties = op("Add", penalties, op("Gather", weights[DISTANCES].T, distances.name, axis=1))

    def of_tokens(values: Value) -> str:
        return xp.take(xp.reshape(values, (-1,)), places, 0).name

    # The attention splits each row into its heads, and one look-up puts them in its own order.
    heads = np.arange(shape.heads, dtype=np.int32)
    firsts = xp.reshape(slots * (3 * shape.heads), (-1, 1, width)).name
    by_head = [op("Add", firsts, heads[:, None] + part * shape.heads) for part in range(3)]
    tokens = xp.reshape(places, (-1, 1))
    by_token = (tokens // width * shape.heads + Value(xp, op.constant(heads))) * width
    by_token += tokens % width

    layer = _Layer(op, shape, weights, INPUT_LAYER)
    rows = op("Mul", op("Gather", table, of_tokens(ids)), layer["scale"])
    if segments and SECOND_SEGMENT in weights:
        by_segment = np.outer([0, 1], weights[SECOND_SEGMENT]).astype(np.float32)
        rows = op("Add", rows, op("Gather", by_segment, of_tokens(segments)))
    positions = op("Gather", layer["positions"], (places % width).name)
    rows = layer.normalize("", op("Add", rows, positions))
    for index in range(shape.layers):
        layer = _Layer(op, shape, weights, block_name(index))
        attended = layer.attend(layer.dense("qkv", rows), by_head, penalties, by_token.name)
        attended = layer.dense("attention_output", attended)
        rows = layer.normalize("attention_", op("Add", attended, rows))
        hidden = layer.dense("down", _gelu(op, layer.dense("up", rows)))
        rows = layer.normalize("output_", op("Add", hidden, rows))
    return rows, xp.reshape(slots, (texts, length)).name


def _pooled(op: GraphBuilder, shape: Transformer, states: str, ids: Value, pooling: str) -> str:
    """As `layers.text_embedding.pooled`."""
    xp, is_counted = ids.xp, ids.xp.minimum(ids, 1)
    if pooling == "first":
        is_counted *= equal(xp, xp.arange(xp.shape(ids)[1], "int32") % shape.positions, 0)
    counted = op("Cast", is_counted.name, to=FLOAT)
    shares = op("Unsqueeze", op("Div", counted, op("ReduceSum", counted, [1])), [1])
    return op("Squeeze", op("MatMul", shares, states), [1])


class _Layer:
    """The weights of one layer, and the operations that use them."""

    def __init__(self, op: GraphBuilder, shape: Transformer, weights: Weights, name: str) -> None:
        self._op, self._shape, self._weights, self._name = op, shape, weights, name

    def __getitem__(self, weight: str) -> Any:
        return self._weights[f"{self._name}/{weight}"]

    def dense(self, name: str, rows: str) -> str:
        op = self._op
        return op("Add", op("MatMul", rows, self[f"{name}_kernel"]), self[f"{name}_bias"])

    def normalize(self, prefix: str, rows: str) -> str:
        gamma, beta = self[f"{prefix}gamma"], self[f"{prefix}beta"]
        return self._op("LayerNormalization", rows, gamma, beta, epsilon=self._shape.epsilon)

    def attend(self, qkv: str, by_head: list[str], penalties: str, by_token: str) -> str:
        """From each token's query, key and value [T, 3d] to what it attends to, [T, d].

        `by_head` are the places [N, heads, L] of those three, and `by_token` [T, heads] lead back.
        """
        op, dimensions = self._op, len(self["output_beta"])
        size = dimensions // self._shape.heads
        parts = op("Reshape", qkv, [-1, size])
        query, key, value = (op("Gather", parts, places) for places in by_head)
        scores = op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = op("Add", op("Mul", scores, np.float32(size**-0.5)), penalties)
        attended = op("Reshape", op("MatMul", op("Softmax", scores), value), [-1, size])
        return op("Reshape", op("Gather", attended, by_token), [-1, dimensions])


def _gelu(op: GraphBuilder, values: str) -> str:
    """In the order of operations that onnxruntime fuses into one."""
    erf = op("Erf", op("Div", values, np.float32(math.sqrt(2))))
    return op("Mul", op("Mul", values, op("Add", erf, np.float32(1))), np.float32(0.5))
