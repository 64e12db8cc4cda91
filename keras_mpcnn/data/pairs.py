"""Sentence pairs in memory."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

from keras_mpcnn.data.cells import as_text, is_missing
from keras_mpcnn.data.options import ColumnNames
from keras_mpcnn.data.table import Provenance, counted
from keras_mpcnn.errors import InputError

Label = float | str


@dataclass(frozen=True, repr=False)
class Pairs:
    """Pairs of texts, with a label and a group for each pair where the data has them.

    Each column may be a list, a NumPy array or a Series, and is kept as a list. To read pairs from
    a file or a table, use `read_pairs`.

    Args:
        text_a: The first text of each pair, such as the query.
        text_b: The second text of each pair, such as the candidate.
        labels: Each pair's label. Labels are all numbers or all strings.
        groups: Each pair's group, such as its question's id. The pairs of a group stay in one
            split, and are ranked against each other.
        source: What messages call this data, such as its file's name.
        columns: The names of the columns that `text_a`, `text_b`, `label` and `group` came from.
            A text that was joined from several columns has a list of names.
        provenance: Each pair's line in its file, for messages. `read_pairs` sets it.

    Example:
        >>> pairs = Pairs(["A man sings", "A dog runs"], ["He makes music", "It rains"], [4.5, 1])
        >>> pairs
        <Pairs: 2 rows; labels from 1 to 4.5; first ('A man sings', 'He makes music')>
        >>> len(pairs), pairs.labels
        (2, [4.5, 1.0])
    """

    text_a: Sequence[str]
    text_b: Sequence[str]
    labels: Sequence[Label] | None = None
    groups: Sequence[str] | None = None
    source: str = field(default="the pairs", compare=False)
    columns: ColumnNames = field(default_factory=dict, compare=False)
    provenance: Provenance | None = field(default=None, compare=False)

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
        origin = "" if self.source == Pairs.source else f" from {self.source}"
        facts = [counted(len(self), "row") + origin, _label_summary(self.labels)]
        if self.groups:
            facts.append(counted(len(set(self.groups)), "group"))
        if self.text_a:
            facts.append(f"first {reprlib.repr((self.text_a[0], self.text_b[0]))}")
        return f"<Pairs: {'; '.join(facts)}>"

    def take(self, rows: Iterable[int]) -> Self:
        """Select pairs by their positions.

        Args:
            rows: Positions, counted from 0. They may repeat and come in any order.

        Returns:
            New `Pairs` that hold those rows in that order, with their labels and groups.

        Example:
            >>> Pairs(["a", "b", "c"], ["x", "y", "z"]).take([2, 0]).text_b
            ['z', 'x']
        """
        rows = list(rows)
        return replace(
            self,
            text_a=[self.text_a[row] for row in rows],
            text_b=[self.text_b[row] for row in rows],
            labels=None if self.labels is None else [self.labels[row] for row in rows],
            groups=None if self.groups is None else [self.groups[row] for row in rows],
            provenance=None,
        )


def _label_summary(labels: Sequence[Any] | None) -> str:
    if not labels:
        return "no labels"
    if isinstance(labels[0], str):
        return f"classes {reprlib.repr(sorted(set(labels)))}"
    return f"labels from {min(labels):g} to {max(labels):g}"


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
