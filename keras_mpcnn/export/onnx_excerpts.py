"""`layers.TakeExcerpts` and `layers.BestWindow` as ONNX nodes, which short texts go past."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.onnx_arrays import OnnxArrays, Value
from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import SENTENCE_MARKS

INT32, FLOAT = TensorProto.INT32, TensorProto.FLOAT
Network = Callable[[str], str]  # adds the nodes from stacked ids to probabilities


def on_excerpts(op: GraphBuilder, trained: TrainedModel, ids: str, network: Network) -> str:
    """The probabilities of the pairs in the stacked `ids`."""
    if not (excerpter := trained.excerpter):
        return network(ids)
    is_long = op("Greater", op("Shape", ids, start=1), [excerpter.shortest])

    def excerpts(op: GraphBuilder) -> list[str]:
        return _excerpts(op, trained, op.split(ids, 2))

    if not excerpter.takes_several:
        return network(_if(op, is_long, excerpts, INT32, [ids])[0])
    unused = op.constant(np.zeros((1, 1), np.int32))
    windows, rows = _if(op, is_long, excerpts, INT32, [ids, unused])
    scored = network(windows)
    return _if(op, is_long, lambda op: [_best_window(op, scored, rows)], FLOAT, [scored])[0]


def on_plain_excerpts(
    op: GraphBuilder, trained: TrainedModel, texts: list[str], network: Network
) -> str:
    """The same with no branch. The two texts' own widths say how many windows there may be."""
    ids, rows = _excerpts(op, trained, texts)
    return _best_window(op, network(ids), rows) if trained.config.model.window else network(ids)


def _excerpts(op: GraphBuilder, trained: TrainedModel, texts: list[str]) -> list[str]:
    assert trained.excerpter
    xp, marks = OnnxArrays(op), trained.weights[SENTENCE_MARKS].astype(np.int8)
    a, b = (Value(xp, name) for name in texts)
    *ids, rows = trained.excerpter.of_ids(xp, xp.integers(marks), a, b, op.is_plain)
    return [xp.concatenate(ids).name, rows.name]


def _if(
    op: GraphBuilder,
    condition: str,
    nodes: Callable[[GraphBuilder], list[str]],
    kind: int,
    otherwise: list[str],
) -> list[str]:
    long, short = (GraphBuilder(f"{name}_{len(op.nodes)}") for name in ("long", "short"))
    results = nodes(long)[: len(otherwise)], [short("Identity", value) for value in otherwise]
    then_branch, else_branch = (
        own.graph([], [(value, kind, [None, None]) for value in values])
        for own, values in zip((long, short), results, strict=True)
    )
    first = op("If", condition, then_branch=then_branch, else_branch=else_branch)
    op.nodes[-1].output.extend(f"{first}/{place}" for place in range(1, len(otherwise)))
    return list(op.nodes[-1].output)


def _best_window(op: GraphBuilder, probabilities: str, rows: str) -> str:
    scores = op("Gather", op("Gather", probabilities, -1, axis=1), rows)
    best = op("GatherElements", rows, op("ArgMax", scores, axis=1), axis=1)
    return op("Gather", probabilities, op("Reshape", best, [-1]))
