"""`layers.Spelling` as few ONNX nodes, for the hand-written graph.

A run's key and its weight are sums over four tokens: the token itself, the one before it, and the
last two before it that have letters. So each of those has a table, and one sum gives them all. A
missing part adds a large negative number, which the floor of zero then turns into "no run".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.arrays import floats
from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.layers.spelling import NO_WEIGHT, OWN_KEY_WEIGHT
from keras_mpcnn.text.spelling import COLUMNS, INNER_RUNS, JOINED, KEYS, Traits

FLOAT = TensorProto.FLOAT
_RUNS = 1 + INNER_RUNS + 3  # a piece's own key, its inner runs, and three that cross into it
_ABSENT = 2.0**16
_OWN, _NEAREST, _BEFORE, _SECOND_BEFORE = range(4)
# The rows that `Spelled.weights` adds to those that the caller gives.
COUNTED = ("letters", "unknown", "strangeness", "digits", "starts")


class Spelled(NamedTuple):
    missed_and_in_code: str  # [N, L, 2]
    weights: str  # [N, L, given + len(COUNTED)], under which the caller sums over each text


class SpellingStage:
    def __init__(self, op: GraphBuilder, table: str, token_weights: list[str], given: int) -> None:
        """`token_weights`, with `given` columns in all, come along to save a look-up."""
        is_set, letters = op("Min", table, np.float32(1)), Traits._fields.index("letters")
        self.has_letters = op("Gather", is_set, [letters], axis=1)
        self._is_blank = op("Equal", op("Gather", is_set, letters, axis=1), np.float32(0))
        known = op("Concat", table, is_set, *token_weights, axis=1)
        known = op("Pad", known, [0, 0, 0, 1], np.float32(1))
        parts = _parts(given)
        self._sizes = [len(part) for part in parts]
        columns = np.stack([column for part in parts for column, _ in part], axis=2)
        self._tables = [op("MatMul", known, rows) for rows in columns]
        self._floors, self._ceilings = floats([ends for part in parts for _, ends in part]).T

    def __call__(self, op: GraphBuilder, groups: Sequence[str]) -> list[Spelled]:
        """The ids come as [stacked], or as [first texts, second texts]."""
        parts = [self._looked_up(op, ids) for ids in groups]
        keys = [op("Cast", op("Reshape", own[0], [0, -1]), to=TensorProto.INT32) for own in parts]
        others = (
            keys[::-1] if len(keys) == 2 else [op("Concat", *op.split(keys[0], 2)[::-1], axis=0)]
        )
        return [
            _by_word(op, _is_among(op, own, other), *rest)
            for own, other, (_, *rest) in zip(keys, others, parts, strict=True)
        ]

    def _looked_up(self, op: GraphBuilder, ids: str) -> list[str]:
        def shifted(values: str) -> str:
            return op("Pad", values, [0, 1, 0, -1])

        nearest = shifted(ids)
        is_blank = op("Gather", self._is_blank, nearest)
        before = op("Where", is_blank, shifted(nearest), nearest)
        twice = shifted(before)
        tokens = ids, nearest, before, op("Where", is_blank, shifted(twice), twice)
        rows = (op("Gather", table, own) for table, own in zip(self._tables, tokens, strict=True))
        return op.split(
            op("Min", op("Max", op("Sum", *rows), self._floors), self._ceilings),
            self._sizes,
            axis=2,
        )


def _is_among(op: GraphBuilder, keys: str, others: str) -> str:
    is_run = op("Cast", others, to=TensorProto.BOOL)
    # The padding is the bitmap. It needs no nodes to work out a shape, and nothing reads past it.
    bitmap = op("ScatterElements", op("Pad", is_run, [0, KEYS, 0, 0]), others, is_run, axis=1)
    return op("Reshape", op("GatherElements", bitmap, keys, axis=1), [0, -1, _RUNS])


def _by_word(
    op: GraphBuilder,
    found: str,
    runs: str,
    digits: str,
    starts: str,
    has_letters: str,
    weights: str,
) -> Spelled:
    # To the runs that are lacking and the digits, and what each is to be divided by.
    sums = np.zeros((2 * _RUNS + 2, 4), np.float32)
    sums[:_RUNS, 0] = sums[_RUNS:-2, 2] = sums[-2, [1, 3]] = 1
    sums[-1, 2:] = NO_WEIGHT
    lacking = op("Where", found, np.float32(0), runs)
    by_token = op("MatMul", op("Concat", lacking, runs, digits, axis=2), sums)
    word = op("CumSum", starts, 1)
    same_word = op("Cast", op("Equal", word, op("Transpose", word, perm=[0, 2, 1])), to=FLOAT)
    shares = op("Div", *op.split(op("MatMul", same_word, by_token), 2, axis=2))
    return Spelled(op("Mul", shares, has_letters), weights)


def _parts(given: int) -> list[list[tuple[np.ndarray, tuple[float, float]]]]:
    """What is looked up for a token, in the order of `_by_word`, and with the keys first.

    Each column is a matrix [4 tokens, what is known of a token], with its floor and its ceiling.
    """
    size = 2 * COLUMNS + given + 1

    def known(column: int | str, token: int = _OWN, offset: int = 0) -> np.ndarray:
        place = Traits._fields.index(column) if isinstance(column, str) else column
        matrix = np.zeros((4, size), np.float32)
        matrix[token, place + offset] = 1
        return matrix

    def is_set(column: int | str, token: int = _OWN) -> np.ndarray:
        return known(column, token, COLUMNS)

    one, has_letters = known(size - 1), is_set("letters")

    def unless_absent(*parts: tuple[str, int]) -> np.ndarray:
        return _ABSENT * np.sum([is_set(*part) - one for part in parts], axis=0)

    is_joined = known("joins_back") + known("joins_on", _NEAREST) - (JOINED - 1) * one
    starts = one - is_joined + unless_absent(("letters", _OWN))
    crossing = [
        [("last_one", _BEFORE), ("first_two", _OWN)],
        [("last_two", _BEFORE), ("first_one", _OWN)],
        [("last_one", _SECOND_BEFORE), ("middle", _BEFORE), ("first_one", _OWN)],
    ]
    own_keys = range(len(Traits._fields), COLUMNS)
    keys = [*map(known, own_keys)]
    keys += [np.sum([known(*part) for part in run], 0) + unless_absent(*run) for run in crossing]
    crossing[-1].append(("joins_back", _BEFORE))
    runs = [OWN_KEY_WEIGHT * has_letters, *map(is_set, own_keys[1:])]
    runs += [is_joined + unless_absent(*run) for run in crossing]
    weights = [*map(known, range(2 * COLUMNS, size - 1)), *map(known, COUNTED[:-1])]
    flag, anything = (0, 1), (-np.inf, np.inf)
    return [
        [(key, (0, np.inf)) for key in keys],
        [(run, flag) for run in runs],
        [(known("digits"), anything), (one, flag)],
        [(starts, flag)],
        [(has_letters, flag)],
        [*((weight, anything) for weight in weights), (starts, flag)],
    ]
