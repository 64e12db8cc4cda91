"""From each text's weighted sums to coverage's features and the rules, in the hand-written graph.

One product of two matrices gives all sums over a text: each of `_WEIGHTS` times each of `COLUMNS`.
A second picks out of those whatever the later steps need, since a node costs more than its work.
"""

from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.arrays import floats
from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.export.onnx_spelling import COUNTED
from keras_mpcnn.layers.calibration import ALIKE
from keras_mpcnn.layers.coverage import CENTRES, MISSED_CENTRES
from keras_mpcnn.layers.match_rules import (
    EVEN_OVERLAP,
    MISSED_CODE_SCALE,
    OVERLAP_SLOPE,
    SHORT_OF_A_COPY,
)
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import CODE_PENALTY
from keras_mpcnn.text.readability import STRANGE_PAIR

_CLOSE_BINS = [f"close {place}" for place in range(len(CENTRES))]
_MISSED_BINS = [f"missed {place}" for place in range(len(MISSED_CENTRES))]
_WEIGHTS = ("first", "second", "present", *COUNTED)
COLUMNS = (*_CLOSE_BINS, *_MISSED_BINS, "one", "closest", "missed", "in code", "missed code")
SUMS = len(_WEIGHTS) * len(COLUMNS)  # of one text
# The columns of `layers.Coverage`, in its order.
_HISTOGRAM = (*_CLOSE_BINS, "closest", *_MISSED_BINS, "missed", "missed code", "in code")
_ONE = np.eye(2 * SUMS + 1, dtype=np.float32)[-1]


class Summaries(NamedTuple):
    coverage: str  # the output of `layers.Coverage`
    shares: str  # the last is the share of their spelling that the texts lack of each other
    tests: str  # the rows of `_tests`, before they are clipped


def summaries(op: GraphBuilder, sums: str, cosines: str, symmetric: bool) -> Summaries:
    """`sums` are [n, 2 * SUMS]: the first text's, and then the second's."""
    places = [(side, column) for side in (0, 1) for column in _HISTOGRAM]
    above = [_sum(side, "first", column) for side, column in places]
    above.append(_sum(0, "letters", "missed") + _sum(1, "letters", "missed"))
    below = [_sum(side, "first") + 1e-6 * _ONE for side, _ in places]
    below.append(_sum(0, "letters") + _sum(1, "letters") + 1e-6 * _ONE)
    logged = [_sum(side, "second", column) + _ONE for side, column in places]
    logged += [_sum(side, "present") + _ONE for side in (0, 1)]
    parts = above, below, logged, _tests()
    picks = np.stack([column for part in parts for column in part], axis=1)
    *fraction, counts, tests = op.split(
        op("Gemm", sums, picks[:-1], picks[-1]), [*map(len, parts)], 1
    )
    shares = op("Div", *fraction)

    size, features = len(_HISTOGRAM), np.eye(len(above) + len(logged), dtype=np.float32)
    means, _, logs, lengths = np.split(features, np.cumsum([2 * size, 1, 2 * size]))
    a, b = (
        np.vstack(own)
        for own in zip(*(np.split(x, 2) for x in (means, logs, lengths)), strict=True)
    )
    joined = np.vstack([(a + b) / 2, a - b] if symmetric else [a, b]).T
    # Only a difference can be negative, so one Abs serves for all.
    texts = op("Abs", op("MatMul", op("Concat", shares, op("Log", counts), axis=1), joined))
    return Summaries(op("Concat", texts, cosines, axis=1), shares, tests)


def calibrated(
    op: GraphBuilder, kernel: np.ndarray, logits: str, cosine: str, found: Summaries
) -> str:
    """As `layers.Calibration`."""
    (slope, shift, gain, by_cosine), half = kernel, floats([0.5])
    odds = op("MatMul", logits, floats([[-1], [1]]))
    logits = op("Gemm", odds, floats([[0, slope]]), floats([0, shift]))
    if by_cosine:
        logits = op("Gemm", cosine, floats([[0, by_cosine]]), logits)
    if not gain:
        return logits
    excess = op("Gemm", cosine, half[None], _line_of_overlap(op, found, half, floats([-ALIKE])))
    return op("Gemm", op("Mul", op("Relu", excess), _step(op, odds)), floats([[0, gain]]), logits)


def _line_of_overlap(
    op: GraphBuilder, found: Summaries, slopes: np.ndarray, at_0: np.ndarray
) -> str:
    by_share = np.pad(-slopes[None], [(2 * len(_HISTOGRAM), 0), (0, 0)])
    return op("Gemm", found.shares, by_share, at_0 + slopes)


def probabilities(op: GraphBuilder, trained: TrainedModel, logits: str, found: Summaries) -> str:
    """The softmax, any `layers.MatchRules`, and `layers.RejectEmptyTexts`."""
    if trained.task.score_weights is None:  # three classes or more have no rules
        return op("Softmax", logits)
    # From the tests to: either text is unknown, either is empty, each lacks a code, one is longer.
    verdicts = np.zeros((11, 4), np.float32)
    verdicts[0:3, 0] = verdicts[3:5, 1] = verdicts[5:7, 2] = verdicts[7:9, 3] = 1
    verdicts[9:, 3] = -1
    holds = _step(op, op("Gemm", _step(op, found.tests), verdicts, floats([0, 0, -1, 0])))
    is_unknown, is_empty, _ = op.split(op("Cast", holds, to=TensorProto.BOOL), [1, 1, 2], axis=1)
    classes = len(trained.task.labels)
    worst, best = np.eye(classes, dtype=np.float32)[[0, -1]]

    if (penalty := trained.weights.get(CODE_PENALTY)) is None:
        result = op("Softmax", logits)
    else:
        slopes = OVERLAP_SLOPE * np.linspace(0, 1, classes, dtype=np.float32)
        spelled = _line_of_overlap(op, found, slopes, -EVEN_OVERLAP * slopes)
        logits = op("Where", is_unknown, spelled, logits)
        if penalty.any():
            logits = op("Gemm", holds, np.outer(floats([0, 0, -1, -1]), penalty), logits)
        kept = np.eye(classes, dtype=np.float32) * (1 - SHORT_OF_A_COPY)
        result = op("Gemm", op("Softmax", logits), kept, worst * SHORT_OF_A_COPY)
        distance = op("ReduceL1", op("Sub", *op.split("ids", 2)), [1])
        result = op("Where", op("Cast", distance, to=TensorProto.BOOL), result, best)
    return op("Where", is_empty, worst, result)


def _tests() -> list[np.ndarray]:
    """Each holds if it reaches 1. All but the first are in twos: for each text, or each way."""
    digits = _sum(0, "digits") - _sum(1, "digits")
    codes = _sum(0, "starts", "in code") - _sum(1, "starts", "in code")
    return [
        _sum(0, "strangeness") + _sum(1, "strangeness") - STRANGE_PAIR * _ONE,
        *(2 * _sum(side, "unknown") - _sum(side, "letters") for side in (0, 1)),
        *(_ONE - _sum(side, "present") for side in (0, 1)),
        *(MISSED_CODE_SCALE * _sum(side, "present", "missed code") - _ONE for side in (0, 1)),
        *(digits, -digits, codes, -codes),
    ]


def _sum(side: int, weight: str, column: str = "one") -> np.ndarray:
    """The vector that picks out this sum. Its last place is for a constant."""
    place = side * SUMS + _WEIGHTS.index(weight) * len(COLUMNS) + COLUMNS.index(column)
    return np.eye(1, 2 * SUMS + 1, place, dtype=np.float32)[0]


def _step(op: GraphBuilder, values: str) -> str:
    return op("Clip", values, np.float32(0), np.float32(1))
