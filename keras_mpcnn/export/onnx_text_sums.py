"""From each text's weighted sums to coverage's features and the rules, in the hand-written graph.

One product of two matrices gives all sums over a text: each weight times each column.
A second picks out of those whatever the later steps need, since a node costs more than its work.
"""

from itertools import chain, product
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

_MISSED_BINS = [f"missed {place}" for place in range(len(MISSED_CENTRES))]
_SPELLED = ("missed", "in code", "missed code")


class Summaries(NamedTuple):
    histograms: list[str]  # of each `layers.Coverage`: its output, but for the cosines
    shares: str  # the last is the share of their spelling that the texts lack of each other
    share_count: int
    tests: str  # the rows of `TextSums._tests`, before they are clipped


class TextSums:
    """Where each sum is, for so many `kinds` of vectors. Every text has `added_tokens`."""

    def __init__(self, kinds: int, added_tokens: int) -> None:
        self.kinds, self._added_tokens = kinds, added_tokens
        learned = (f"{order} {kind}" for kind in range(kinds) for order in ("first", "second"))
        self._weights = [*learned, "present", *COUNTED]
        bins = [[f"close {kind} {at}" for at in range(len(CENTRES))] for kind in range(kinds)]
        closest = [f"closest {kind}" for kind in range(kinds)]
        self._columns = [*chain(*bins), *_MISSED_BINS, "one", *closest, *_SPELLED]
        # The columns of each `layers.Coverage`, in its order. Only the first reads spelling.
        self._histograms = [[*own, last] for own, last in zip(bins, closest, strict=True)]
        self._histograms[0] += [*_MISSED_BINS, "missed", "missed code", "in code"]
        self.size = len(self._weights) * len(self._columns)  # of one text
        self._one = np.eye(1, 2 * self.size + 1, 2 * self.size, dtype=np.float32)[0]

    def summaries(self, op: GraphBuilder, sums: str, symmetric: bool) -> Summaries:
        """`sums` are [n, 2 * size]: the first text's, and then the second's."""
        total, one = self._sum, self._one
        above, below, logged = (list[np.ndarray]() for _ in range(3))
        # For each kind and each text, the places of its features among the shares and the logs.
        places: list[list[tuple[range, range]]] = [[] for _ in self._histograms]
        for (kind, columns), side in product(enumerate(self._histograms), (0, 1)):
            starts = len(above), len(logged)
            above += [total(side, f"first {kind}", column) for column in columns]
            below += [total(side, f"first {kind}") + 1e-6 * one] * len(columns)
            logged += [total(side, f"second {kind}", column) + one for column in columns]
            logged.append(total(side, "present") + one)
            places[kind].append((range(starts[0], len(above)), range(starts[1], len(logged))))
        above.append(total(0, "letters", "missed") + total(1, "letters", "missed"))
        below.append(total(0, "letters") + total(1, "letters") + 1e-6 * one)
        parts = above, below, logged, self._tests()
        picks = np.stack([*chain(*parts)], axis=1)
        picked = op("Gemm", sums, picks[:-1], picks[-1])
        *fraction, counts, tests = op.split(picked, [*map(len, parts)], 1)
        shares = op("Div", *fraction)

        features, histograms = op("Concat", shares, op("Log", counts), axis=1), []
        means, logs = np.split(np.eye(len(above) + len(logged), dtype=np.float32), [len(above)])
        for sides in places:
            a, b = (np.vstack([means[shared], logs[counted]]) for shared, counted in sides)
            joined = np.vstack([(a + b) / 2, a - b] if symmetric else [a, b]).T
            # Only a difference can be negative, so one Abs serves for all.
            histograms.append(op("Abs", op("MatMul", features, joined)))
        return Summaries(histograms, shares, len(above), tests)

    def _tests(self) -> list[np.ndarray]:
        """Each holds if it reaches 1. All but the first are in twos: for each text, or each way."""
        total, one = self._sum, self._one
        digits = total(0, "digits") - total(1, "digits")
        codes = total(0, "starts", "in code") - total(1, "starts", "in code")
        return [
            total(0, "strangeness") + total(1, "strangeness") - STRANGE_PAIR * one,
            *(2 * total(side, "unknown") - total(side, "letters") for side in (0, 1)),
            *((1 + self._added_tokens) * one - total(side, "present") for side in (0, 1)),
            *(MISSED_CODE_SCALE * total(side, "present", "missed code") - one for side in (0, 1)),
            *(digits, -digits, codes, -codes),
        ]

    def _sum(self, side: int, weight: str, column: str = "one") -> np.ndarray:
        """The vector that picks out this sum. Its last place is for a constant."""
        place = self._weights.index(weight) * len(self._columns) + self._columns.index(column)
        return np.eye(1, 2 * self.size + 1, side * self.size + place, dtype=np.float32)[0]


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
    by_share = np.pad(-slopes[None], [(found.share_count - 1, 0), (0, 0)])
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


def _step(op: GraphBuilder, values: str) -> str:
    return op("Clip", values, np.float32(0), np.float32(1))
