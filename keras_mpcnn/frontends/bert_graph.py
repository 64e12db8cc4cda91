"""The transformer as an ONNX graph, for exports and for scoring without TensorFlow.

It is written by hand, since it can then skip padding: outside the attention, all tokens of a batch
are rows of one matrix. Every export is verified against the Keras layers.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.forks import PerProcess
from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model
from keras_mpcnn.frontends.bert import INPUT_LAYER, Transformer, block_name
from keras_mpcnn.frontends.front_end import FRONT_END_NODES
from keras_mpcnn.frontends.states import Encode
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.store.weights import VECTORS, Weights

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


def onnx_encoder(shape: Transformer, weights: Weights) -> Encode:
    """The transformer alone, as a function of padded ids."""
    session = PerProcess(lambda: open_session(_encoder_file(shape, weights), shares_cores=True))
    return lambda ids: tuple(session.get().run(None, {"ids": ids}))


def _encoder_file(shape: Transformer, weights: Weights) -> bytes:
    op = GraphBuilder(FRONT_END_NODES)
    outputs = add_transformer(op, shape, weights, op("Cast", "ids", to=INT64), weights[VECTORS])
    graph = op.graph(
        [("ids", TensorProto.INT32, [None, None])], [(n, FLOAT, None) for n in outputs]
    )
    return as_model(graph, {}).SerializeToString()


def add_transformer(
    op: GraphBuilder, shape: Transformer, weights: Weights, ids: str, table: str | np.ndarray
) -> list[str]:
    """From int64 ids [N, L] to states [N, L + added tokens, d] and embeddings [N, d]."""
    ids = _framed(op, shape, ids)
    present = op("Min", ids, 1)
    # `places` picks the tokens out of the padded batch, and `slots` puts them back.
    flat_present = op("Reshape", present, [-1])
    places = op("Reshape", op("NonZero", flat_present), [-1])
    slots = op("Reshape", op("Sub", op("CumSum", flat_present, 0), 1), op("Shape", ids))
    mask = op("Unsqueeze", op("Cast", present, to=FLOAT), [1])
    penalties = op("Unsqueeze", op("Mul", op("Sub", mask, np.float32(1)), np.float32(1e4)), [1])

    vectors = op("Gather", table, op("Gather", op("Reshape", ids, [-1]), places))
    positions = op("Mod", places, op("Shape", ids, start=1))
    layer = _Layer(op, shape, weights, INPUT_LAYER)
    rows = op("Mul", vectors, layer["scale"])
    rows = layer.normalize("", op("Add", rows, op("Gather", layer["positions"], positions)))
    for index in range(shape.layers):
        layer = _Layer(op, shape, weights, block_name(index))
        attended = layer.attend(op("Gather", layer.dense("qkv", rows), slots), penalties)
        attended = layer.dense("attention_output", op("Gather", attended, places))
        rows = layer.normalize("attention_", op("Add", attended, rows))
        hidden = layer.dense("down", _gelu(op, layer.dense("up", rows)))
        rows = layer.normalize("output_", op("Add", hidden, rows))

    states = op("Gather", rows, slots)
    if shape.pooling == "first":
        pooled = op("Gather", states, 0, axis=1)
    else:
        pooled = op("Squeeze", op("MatMul", mask, states), [1])
    return [states, op("Div", pooled, op("ReduceL2", pooled, [1]))]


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

    def attend(self, qkv: str, penalties: str) -> str:
        """From queries, keys and values [N, L, 3d] to what each token attends to, [NL, d]."""
        op, heads, dimensions = self._op, self._shape.heads, len(self["output_beta"])
        size = dimensions // heads
        by_head = op("Transpose", op("Reshape", qkv, [0, 0, 3 * heads, size]), perm=[0, 2, 1, 3])
        query, key, value = (
            op("Slice", by_head, [i * heads], [(i + 1) * heads], [1]) for i in range(3)
        )
        scores = op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2]))
        scores = op("Add", op("Mul", scores, np.float32(size**-0.5)), penalties)
        attended = op("Transpose", op("MatMul", op("Softmax", scores), value), perm=[0, 2, 1, 3])
        return op("Reshape", attended, [-1, dimensions])


def _framed(op: GraphBuilder, shape: Transformer, ids: str) -> str:
    """As `layers.FrameTexts`."""
    start = op("Expand", [shape.start_ids], op("Concat", op("Shape", ids, end=1), [1], axis=0))
    framed = op("Pad", op("Concat", start, ids, axis=1), [0, 0, 0, 1])
    present = op("Min", framed, 1)
    follows_a_token = op("Pad", op("Slice", present, [0], [-1], [1]), [0, 1, 0, 0])
    is_end = op("Mul", follows_a_token, op("Sub", 1, present))
    return op("Add", framed, op("Mul", is_end, shape.end_id))


def _gelu(op: GraphBuilder, values: str) -> str:
    """In the order of operations that onnxruntime fuses into one."""
    erf = op("Erf", op("Div", values, np.float32(math.sqrt(2))))
    return op("Mul", op("Mul", values, op("Add", erf, np.float32(1))), np.float32(0.5))
