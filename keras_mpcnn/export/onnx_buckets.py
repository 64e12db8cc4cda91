"""Bucketing by length inside an ONNX graph, so that a large batch does little work on padding."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.onnx_builder import GraphBuilder

_BUCKET_PAIRS = 32  # smaller buckets have less padding, but each runs every node again
_BUCKET_TOKENS = 16_384  # memory grows with the square of the length, so long texts get fewer pairs
_FEW_PAIRS = 4  # up to here, sorting costs more than it saves

# From token ids to one row of features for each pair. The ids come as [stacked], which takes fewer
# nodes, or as [first texts, second texts], which have separate widths.
PairFeatures = Callable[[GraphBuilder, list[str]], str]


def in_buckets(op: GraphBuilder, ids: str, features: PairFeatures, size: int) -> str:
    """`features` of stacked ids [2n, length], as [n, size] in the pairs' order."""
    few, many = GraphBuilder("few_pairs"), GraphBuilder("many_pairs")
    rows = TensorProto.FLOAT, (None, size)
    return op(
        "If",
        op("Greater", op("Shape", ids, end=1), 2 * _FEW_PAIRS),
        then_branch=many.graph([], [(by_length(many, ids, features, size, _BUCKET_PAIRS), *rows)]),
        else_branch=few.graph([], [(features(few, [ids]), *rows)]),
    )


def by_length(op: GraphBuilder, ids: str, features: PairFeatures, size: int, most: int) -> str:
    """The same for any number of pairs, in buckets of at `most` so many."""
    lengths = op("ReduceSum", op("Min", ids, np.int32(1)), [1], keepdims=0)
    sides = op.split(ids, 2)
    side_lengths = op.split(op("Max", lengths, np.int32(1)), 2)
    pairs = op("Shape", side_lengths[0])
    order = _argsort(op, op("Add", *side_lengths), pairs)

    # A loop's outputs must have one shape, so the shortest pair fills up the first bucket.
    fitting = op("Div", [_BUCKET_TOKENS], op("Shape", ids, start=1))
    buckets = _divided_up(op, pairs, op("Clip", fitting, 1, most))
    filler = op("Sub", op("Mul", buckets, _divided_up(op, pairs, buckets)), pairs)
    filled = op("Pad", order, op("Concat", filler, [0], axis=0), mode="edge")
    members = op("Reshape", filled, op("Concat", buckets, [-1], axis=0))

    turn = GraphBuilder(f"{op.name}/bucket")
    number, goes_on = f"{turn.name}/number", f"{turn.name}/goes_on"
    rows = turn("Gather", members, number)
    trimmed = [
        turn("Slice", turn("Gather", side, rows), [0], _longest(turn, side_length, rows), [1])
        for side, side_length in zip(sides, side_lengths, strict=True)
    ]
    body = turn.graph(
        [(number, TensorProto.INT64, []), (goes_on, TensorProto.BOOL, [])],
        [
            (turn("Identity", goes_on), TensorProto.BOOL, []),
            (features(turn, trimmed), TensorProto.FLOAT, [None, size]),
        ],
    )
    results = op("Reshape", op("Loop", op("Squeeze", buckets), True, body=body), [-1, size])
    return op("Gather", results, op("Add", _argsort(op, order, pairs), filler))


def _longest(op: GraphBuilder, lengths: str, rows: str) -> str:
    return op("Cast", op("ReduceMax", op("Gather", lengths, rows)), to=TensorProto.INT64)


def _argsort(op: GraphBuilder, values: str, count: str) -> str:
    op("TopK", values, count, largest=0)
    op.nodes[-1].output.append(places := f"{op.nodes[-1].name}/places")
    return places


def _divided_up(op: GraphBuilder, number: str, divisor: str | list[int]) -> str:
    return op("Div", op("Add", op("Sub", number, [1]), divisor), divisor)
