"""Sentence pairs in memory."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

from keras_mpcnn.data.cells import as_text, is_missing
from keras_mpcnn.errors import InputError

Label = float | str


@dataclass(frozen=True, repr=False)
class Pairs:
    """Two texts to a row, with a label and a group where the data has them.

    Labels are all numbers or all strings. Rows of one group, such as the candidates for one
    question, stay in one split and are ranked against each other. Each column may be given as a
    list, a NumPy array or a Series, and is kept as a list.

    `columns` names the columns of `source` that text_a, text_b, label and group were read from.
    """

    text_a: Sequence[str]
    text_b: Sequence[str]
    labels: Sequence[Label] | None = None
    groups: Sequence[str] | None = None
    source: str = field(default="the pairs", compare=False)
    columns: Mapping[str, str | None] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        checks = {"text_a": _texts, "text_b": _texts, "labels": _labels, "groups": _groups}
        for name, check in checks.items():
            column = getattr(self, name)
            if column is None and check is not _texts:
                continue
            object.__setattr__(self, name, check(name, _as_list(name, column)))
            if (rows := len(getattr(self, name))) != len(self):
                raise InputError(
                    f"Pairs: text_a has {len(self):,} rows and {name} has {rows:,}.\n"
                    "Give each one value for every pair."
                )

    def __len__(self) -> int:
        return len(self.text_a)

    def __repr__(self) -> str:
        return f"<{len(self):,} pairs from {self.source}>"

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


def _as_list(name: str, column: Any) -> list[Any]:
    is_column = isinstance(column, Iterable) and getattr(column, "ndim", 1) == 1
    if not is_column or isinstance(column, str | bytes | Mapping | Set):
        raise InputError(
            f"Pairs: {name} is a {type(column).__name__}, not a column.\n"
            "Give a list, a one-dimensional array or a Series, with one value for every pair."
        )
    return column.tolist() if hasattr(column, "tolist") else list(column)


def _texts(name: str, texts: list[Any]) -> list[Any]:
    if set(map(type, texts)) <= {str}:
        return texts
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise _bad_value(name, row, text, "not a string")
    return list(map(str, texts))


def _labels(name: str, labels: list[Any]) -> list[Any]:
    kinds = set(map(type, labels))
    if kinds <= {str} or (kinds == {float} and all(map(math.isfinite, labels))):
        return labels
    labels = [label.item() if hasattr(label, "item") else label for label in labels]
    are_classes = isinstance(labels[0], str | bool)
    for row, label in enumerate(labels):
        if not (isinstance(label, str) or (isinstance(label, Real) and math.isfinite(label))):
            raise _bad_value(name, row, label, "neither a finite number nor a string")
        if isinstance(label, str | bool) != are_classes:
            raise _bad_value(name, row, label, f"but {name}[0] is {labels[0]!r}, of another kind")
    return list(map(as_text if are_classes else float, labels))


def _groups(name: str, groups: list[Any]) -> list[Any]:
    for row, group in enumerate(groups):
        if is_missing(group):
            raise _bad_value(name, row, group, "not the name of a group")
    return list(map(as_text, groups))


def _bad_value(name: str, row: int, value: Any, cause: str) -> InputError:
    return InputError(
        f"Pairs: {name}[{row}] is {value!r:.60}, {cause}.\nFix that value, or leave its row out."
    )
