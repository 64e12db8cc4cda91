"""Finding the columns that a user names, or that a model remembers, in a table's header."""

from collections.abc import Callable, Sequence

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import folded, listed, quoted
from keras_mpcnn.data.options import Column, TextColumns, as_list
from keras_mpcnn.data.table import Table, numbered_header
from keras_mpcnn.errors import argument

Positions = tuple[int, ...]
"""The positions in the header, from 0, of the columns that make one text."""

_SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, names.simplified)  # strictest first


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
    """The positions of one column or several. A name with commas is a list, unless it is exact."""
    is_list = isinstance(columns, str) and folded(columns) not in map(folded, table.header)
    parts = str(columns).split(",") if is_list else as_list(columns)
    positions = tuple(find_column(table, part, role) for part in parts)
    if not positions or len(set(positions)) < len(positions):
        fault = "names a column twice" if positions else "is an empty list"
        raise table.source.error(f"{argument(role)} {fault}.\nName each of its columns once.")
    return positions


def find_remembered(
    table: Table, columns: str | Sequence[str] | None, *, any_side: bool = False
) -> Positions | None:
    """The positions of the columns that a model was trained with, if the table has them all.

    With `any_side`, "left_title" also finds "title", as a table of single texts would call it.
    """
    wanted = as_list(columns)
    # The names that we give to a file with no header say nothing about another file.
    if not wanted or not set(wanted).isdisjoint(numbered_header(len(table.header))):
        return None
    attempts = [wanted, list(map(names.without_side, wanted))] if any_side else [wanted]
    for attempt in attempts:
        found = tuple(at for name in attempt if (at := _position(table.header, name)) is not None)
        if len(set(found)) == len(wanted):
            return found
    return None


def names_at(header: Sequence[str], at: Positions | int | None) -> str | list[str] | None:
    """The name of one column, or the list of the names of several."""
    found = [header[position] for position in as_list(at)]
    return found if len(found) > 1 else next(iter(found), None)


def describe(columns: dict[str, str | list[str] | None]) -> str:
    """Columns by role, for a message: `text = "title" + "maker", label = "same"`."""
    shown = {role: " + ".join(map(quoted, as_list(name))) for role, name in columns.items()}
    return ", ".join(f"{role} = {name}" for role, name in shown.items() if name)


def _position(header: Sequence[str], wanted: str) -> int | None:
    for spelling in _SPELLINGS:
        matches = [at for at, name in enumerate(header) if spelling(name) == spelling(wanted)]
        if len(matches) == 1 and spelling(wanted):
            return matches[0]
    return None
