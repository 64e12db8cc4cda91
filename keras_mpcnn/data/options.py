"""The options that say how to read a table, and finding the columns that they name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypedDict

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import folded, listed, quoted
from keras_mpcnn.data.table import Table, numbered_header
from keras_mpcnn.errors import argument

Column = str | int
"""A column's name, or its number from 1."""

TextColumns = Column | Sequence[Column]
"""The column of a text, or several to join: a list, or names with commas between them."""

ColumnNames = Mapping[str, str | list[str] | None]
"""The columns that were read, by role. A text of several columns has a list."""

Expected = Literal["pairs", "texts", "either"]
"""What the caller takes a row to hold."""

ROLES = ("text_a", "text_b", "label", "group")

Positions = tuple[int, ...]
"""The positions in the header, from 0, of the columns that make one text."""

_SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, names.simplified)  # strictest first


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


def find_column(table: Table, column: Column, role: str) -> int:
    """The position of the column with this name or number. `role` is its argument's name."""
    header, wanted = table.header, str(column)
    if isinstance(column, str) and (position := _position(header, column)) is not None:
        return position
    if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise table.source.error(
        f"{argument(role, wanted[:60] or '(nothing)')} is not exactly one of its columns, "
        f"{listed(header)}.\nPass one of those names, or a number from 1 to {len(header)}."
    )


def find_text_columns(table: Table, columns: TextColumns, role: str) -> Positions:
    """The positions of one column or several."""
    positions = tuple(find_column(table, part, role) for part in _parts(table, columns))
    if not positions or len(set(positions)) < len(positions):
        fault = "names a column twice" if positions else "is an empty list"
        raise table.source.error(f"{argument(role)} {fault}.\nName each of its columns once.")
    return positions


def find_both_texts(table: Table, columns: TextColumns) -> dict[str, Positions]:
    """The columns of a pair that "title,maker" stands for, such as "left_title". Or none."""
    found = {}
    for role, marks in (("text_a", ("left", "a")), ("text_b", ("right", "b"))):
        header = [names.without_side(n) if names.side(n) in marks else "" for n in table.header]
        positions = [_position(header, str(part)) for part in _parts(table, columns)]
        found[role] = tuple(at for at in positions if at is not None)
        if None in positions or not positions:
            return {}
    return found


def find_remembered(
    table: Table, columns: str | Sequence[str] | None, roles: Sequence[str] = ("text",)
) -> Positions | None:
    """The positions of the columns that a model was trained with, or None if the table has none.

    A table that has only some of them is refused. `roles` are the arguments that name others. For
    a single text, "left_title" also finds "title".
    """
    wanted = as_list(columns)
    # The names that we give to a file with no header say nothing about another file.
    if not table.has_columns or not set(wanted).isdisjoint(numbered_header(len(table.header))):
        return None
    attempts = [wanted, list(map(names.without_side, wanted))] if "text" in roles else [wanted]
    found = [{name: _position(table.header, name) for name in attempt} for attempt in attempts]
    best = max(found, key=lambda positions: len(set(positions.values()) - {None}))
    positions = tuple(at for at in best.values() if at is not None)
    if positions and (missing := [name for name, at in best.items() if at is None]):
        flags = " and ".join(map(argument, roles))
        raise table.source.error(
            f"it lacks {listed(missing)}, and the model was trained with {listed(list(best))}.\n"
            f"Add or rename that column, or choose others with {flags}."
        )
    return positions or None


def names_at(header: Sequence[str], at: Positions | int | None) -> str | list[str] | None:
    """The name of one column, or the list of the names of several."""
    found = [header[position] for position in as_list(at)]
    return found if len(found) > 1 else next(iter(found), None)


def describe(columns: dict[str, str | list[str] | None]) -> str:
    """Columns by role, for a message: `text = "title" + "maker", label = "same"`."""
    shown = {role: " + ".join(map(quoted, as_list(name))) for role, name in columns.items()}
    return ", ".join(f"{role} = {name}" for role, name in shown.items() if name)


def _parts(table: Table, columns: TextColumns) -> list[Column]:
    """A name with commas is a list, unless a column has exactly that name."""
    is_list = isinstance(columns, str) and folded(columns) not in map(folded, table.header)
    return list(str(columns).split(",")) if is_list else as_list(columns)


def _position(header: Sequence[str], wanted: str) -> int | None:
    for spelling in _SPELLINGS:
        matches = [at for at, name in enumerate(header) if spelling(name) == spelling(wanted)]
        if len(matches) == 1 and spelling(wanted):
            return matches[0]
    return None
