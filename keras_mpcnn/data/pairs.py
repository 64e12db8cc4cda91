"""Sentence pairs in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

Label = float | str


@dataclass(frozen=True)
class Pairs:
    """Two texts to a row, with a label and a group where the data has them.

    Labels are all numbers or all strings. Rows of one group, such as the candidates for one
    question, stay in one split and are ranked against each other.
    """

    text_a: Sequence[str]
    text_b: Sequence[str]
    labels: Sequence[Label] | None = None
    groups: Sequence[str] | None = None
    source: str = field(default="the pairs", compare=False)

    def __len__(self) -> int:
        return len(self.text_a)

    def take(self, rows: Iterable[int]) -> Self:
        """The pairs at these row numbers, in that order."""
        rows = list(rows)
        return replace(
            self,
            text_a=[self.text_a[row] for row in rows],
            text_b=[self.text_b[row] for row in rows],
            labels=None if self.labels is None else [self.labels[row] for row in rows],
            groups=None if self.groups is None else [self.groups[row] for row in rows],
        )
