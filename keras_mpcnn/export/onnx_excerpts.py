"""`layers.TakeExcerpts` and `layers.BestWindow` as ONNX nodes, which short texts go past."""

from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.onnx_arrays import OnnxArrays
from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import SENTENCE_MARKS

INT32, FLOAT = TensorProto.INT32, TensorProto.FLOAT
Network = Callable[[str], str]  # adds the nodes from stacked ids to probabilities


def on_excerpts(
    op: GraphBuilder, trained: TrainedModel, ids: str, network: Network, may_branch: bool
) -> str:
    """The probabilities of the pairs in the stacked `ids`."""
    if not (excerpter := trained.excerpter):
        return network(ids)
    marks = trained.weights[SENTENCE_MARKS].astype(np.int8)

    def excerpts(op: GraphBuilder) -> list[str]:
        xp = OnnxArrays(op)
        *texts, rows = excerpter.of_ids(xp, xp.integers(marks), *xp.split(xp.integers(ids), 2))
        return [op("Cast", own.name, to=INT32) for own in (xp.concatenate(texts), rows)]

    def unless_short(
        nodes: Callable[[GraphBuilder], list[str]], kind: int, *same: str
    ) -> list[str]:
        if not may_branch:
            return nodes(op)
        long, short = (GraphBuilder(f"{name}_{len(op.nodes)}") for name in ("long", "short"))
        branches = {
            "then_branch": (long, nodes(long)[: len(same)]),
            "else_branch": (short, [short("Identity", value) for value in same]),
        }
        graphs = {
            name: own.graph([], [(value, kind, [None, None]) for value in values])
            for name, (own, values) in branches.items()
        }
        first = op("If", is_long, **graphs)
        op.nodes[-1].output.extend(f"{first}/{place}" for place in range(1, len(same)))
        return list(op.nodes[-1].output)

    is_long = op("Greater", op("Shape", ids, start=1), [excerpter.shortest]) if may_branch else ""
    if not excerpter.takes_several:
        return network(unless_short(excerpts, INT32, ids)[0])
    unused = op.constant(np.zeros((1, 1), np.int32))
    windows, rows = unless_short(excerpts, INT32, ids, unused)
    scored = network(windows)
    return unless_short(lambda op: [_best_window(op, scored, rows)], FLOAT, scored)[0]


def _best_window(op: GraphBuilder, probabilities: str, rows: str) -> str:
    scores = op("Gather", op("Gather", probabilities, -1, axis=1), rows)
    best = op("GatherElements", rows, op("ArgMax", scores, axis=1), axis=1)
    return op("Gather", probabilities, op("Reshape", best, [-1]))
