"""What the user knows for certain about pairs of rows, which goes before any score.

A labelled pair comes out as it was labelled. Of the others, no two rows match that differ in a
column which must be the same.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Self

import numpy as np

from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.data.cells import as_text, folded
from keras_mpcnn.data.options import TextColumns

Answers = Mapping[str, bool]  # whether each labelled pair matches, by the digests of its texts


def answers_of(labelled: Pairs | None) -> dict[str, bool]:
    """From labels of 1 and 0. A model stores these, so they hold none of the user's text."""
    if labelled is None:
        return {}
    rows = zip(labelled.text_a, labelled.text_b, labelled.labels or (), strict=True)
    return {" ".join(sorted([text_digest(a), text_digest(b)])): bool(label) for a, b, label in rows}


@dataclass(frozen=True)
class Constraints:
    """For pairs of a left and a right row, by their positions. One table is on both sides."""

    # [rows, columns]: a number for each value of the columns that must be the same, or 0 for none
    left_keys: np.ndarray
    right_keys: np.ndarray
    matches: np.ndarray  # [pairs, 2]
    non_matches: np.ndarray

    @classmethod
    def of(
        cls,
        left: Texts,
        right: Texts,
        same: TextColumns | None = None,
        answers: Answers | None = None,
    ) -> Self:
        keys = [keys_of(table, same) for table in (left, right)]
        width = max(own.shape[1] for own in keys)  # a table with no rows may have no columns
        left_keys, right_keys = (own.reshape(len(own), width) for own in keys)
        return cls.of_keys(left.texts, right.texts, left_keys, right_keys, answers)

    @classmethod
    def of_keys(
        cls,
        left: Sequence[str],
        right: Sequence[str],
        left_keys: np.ndarray,
        right_keys: np.ndarray,
        answers: Answers | None,
    ) -> Self:
        nothing = np.empty((0, 2), np.int64)
        by_keys, labelled = cls(left_keys, right_keys, nothing, nothing), ([nothing], [nothing])
        for pairs, is_match in _labelled_rows(left, right, answers or {}):
            # A label names texts. Of the rows that have them, it means those that can match.
            can_match = by_keys.allow(*pairs.T)
            labelled[is_match].append(pairs[can_match] if can_match.any() else pairs)
        return cls(left_keys, right_keys, np.vstack(labelled[True]), np.vstack(labelled[False]))

    @property
    def rule_out_nothing(self) -> bool:
        return not (self.right_keys.size or self.non_matches.size)

    def allow(self, lefts: np.ndarray, rights: np.ndarray) -> np.ndarray:
        """Whether these rows may match. The two arrays are broadcast against each other."""
        ours, theirs = self.left_keys[lefts], self.right_keys[rights]
        differ = ((ours != theirs) & (ours > 0) & (theirs > 0)).any(axis=-1)
        size = len(self.right_keys)
        return ~(differ | np.isin(lefts * size + rights, self.non_matches @ [size, 1]))


def keys_of(table: Texts, same: TextColumns | None) -> np.ndarray:
    """[rows, columns]. They are hashes, so that parts of a table agree on them."""
    if same is None or not table.texts:
        return np.zeros((len(table), 0), np.int64)

    @cache
    def key(text: str) -> int:
        return int(text_digest(text), 16) >> 1 if folded(text) else 0

    positions = table.positions_of(same, "same")
    return np.array([[key(as_text(cells[at])) for at in positions] for cells in table.cells])


def _labelled_rows(
    left: Sequence[str], right: Sequence[str], answers: Answers
) -> Iterator[tuple[np.ndarray, bool]]:
    if not answers:
        return
    lefts, rights = _rows_by_digest(left), _rows_by_digest(right)
    for pair, is_match in answers.items():
        a, b = pair.split()
        if pairs := {*product(lefts[a], rights[b]), *product(lefts[b], rights[a])}:
            yield np.array(sorted(pairs)), is_match


def _rows_by_digest(texts: Sequence[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, text in enumerate(texts):
        if text:
            rows[text_digest(text)].append(row)
    return rows


def text_digest(text: str) -> str:
    return hashlib.blake2b(folded(text).encode(errors="replace"), digest_size=8).hexdigest()
