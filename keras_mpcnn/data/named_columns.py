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
