"""The options that say how to read a table: which columns to use, and what to do with bad rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypedDict

from keras_mpcnn.data import names

Column = str | int
"""A column's name, or its number from 1."""

TextColumns = Column | Sequence[Column]
"""The column of a text, or several to join: a list, or names with commas between them."""

ColumnNames = Mapping[str, str | list[str] | None]
"""The columns that were read, by role. A text of several columns has a list."""

Expected = Literal["pairs", "texts", "either"]
"""What the caller takes a row to hold."""

ROLES = ("text_a", "text_b", "label", "group")


class PairColumns(TypedDict, total=False):
    """The keyword arguments of every public function that reads pairs. See `read_pairs`."""

    text_a: TextColumns | None
    text_b: TextColumns | None
    label: Column | None
    group: Column | None
    text: TextColumns | None
    skip_bad_rows: bool
    header: bool | None


class TextColumn(TypedDict, total=False):
    """The keyword arguments of every public function that reads single texts. See `read_texts`."""

    text: TextColumns | None
    skip_bad_rows: bool
    header: bool | None


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_pairs`, as one value. Whatever is left out is detected.

    `remembered` holds the columns that a model was trained with, as `Pairs.columns` gave them.
    They are used when no text column is named. A table that has only some of them is refused.
    """

    text_a: TextColumns | None = None
    text_b: TextColumns | None = None
    label: Column | None = None
    group: Column | None = None
    skip_bad_rows: bool = False
    header: bool | None = None
    text: TextColumns | None = None
    remembered: ColumnNames = field(default_factory=dict, compare=False)

    @property
    def columns(self) -> dict[str, Any]:
        """The columns that were given, by their role."""
        given = {role: getattr(self, role) for role in (*ROLES, "text")}
        return {role: columns for role, columns in given.items() if columns is not None}

    @property
    def expected_names(self) -> list[str]:
        """The names that a header is expected to hold, which help to find it."""
        given = [name for role in self.columns.values() for name in as_list(role)]
        parts = [part for name in given for part in (str(name), *str(name).split(","))]
        remembered = [name for role in ROLES[:2] for name in as_list(self.remembered.get(role))]
        return [*parts, *remembered, *map(names.without_side, remembered)]

    def with_defaults(self, *columns: Column) -> Self:
        """A copy in which `columns`, in the order of `ROLES`, fill the roles that were left out."""
        chosen: dict[str, Any] = dict(zip(ROLES, columns, strict=False)) | self.columns
        return replace(self, **chosen)


def remembered_text(columns: ColumnNames, role: str) -> str | list[str] | None:
    """A model's columns for "text_a" or "text_b". A model of single texts has one for both."""
    return columns.get(role) or columns.get("text_a")


def as_list(columns: Any) -> list[Any]:
    """One column, several or none, as a list."""
    if columns is None:
        return []
    return (
        list(columns)
        if hasattr(columns, "__iter__") and not isinstance(columns, str)
        else [columns]
    )


DETECT = ReadOptions()
