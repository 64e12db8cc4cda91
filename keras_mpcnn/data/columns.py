"""Choosing the columns of the texts, the label and the group, by their names and first values."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import as_number, as_text, folded, is_blank, quoted
from keras_mpcnn.data.options import ROLES, Column, ReadOptions
from keras_mpcnn.data.table import Table, counted
from keras_mpcnn.errors import InputError, argument

_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}\.?[- ][a-z]{3,9}[- ]\d{2,4}"
    r"|[a-z]{3,9} \d{1,2}, \d{4})"
    r"([ t][\d:.+z apm-]+)?"
)
_CODE = re.compile(r"[!-~]*\d[!-~]*")
_ENOUGH_CHARACTERS = 200  # to tell what kind of value a cell holds


@dataclass(frozen=True)
class Columns:
    """Positions in the header, from 0."""

    text_a: int
    text_b: int
    label: int | None = None
    group: int | None = None

    def named(self, header: Sequence[str]) -> dict[str, str | None]:
        positions = {role: getattr(self, role) for role in ROLES}
        return {role: None if at is None else header[at] for role, at in positions.items()}

    def describe(self, header: Sequence[str]) -> str:
        chosen = self.named(header).items()
        return ", ".join(f"{role} = {quoted(name)}" for role, name in chosen if name is not None)


class _Profile:
    """What the first values of a column look like."""

    def __init__(self, table: Table, position: int) -> None:
        self.position = position
        self.name = table.header[position]
        cells = [cells[position] for _, cells in table.sample if position < len(cells)]
        self.values = [
            folded(as_text(cell)[:_ENOUGH_CHARACTERS])
            for cell in cells
            if not is_blank(cell) and not isinstance(cell, list | dict)
        ]
        self.distinct = len(set(self.values))
        self.is_sparse = 2 * len(self.values) < len(table.sample)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(value)) for value in self.values) > len(self.values)

    @cached_property
    def is_numeric(self) -> bool:
        return self.mostly(lambda value: as_number(value) is not None)

    @cached_property
    def is_id(self) -> bool:
        if names.is_id(self.name) or self.mostly(_DATE.fullmatch):
            return True
        if not self.values or self.distinct < 0.95 * len(self.values):
            return False
        if not self.is_numeric:
            return self.mostly(_CODE.fullmatch)
        numbers = [number for number in map(as_number, self.values) if number is not None]
        if not all(map(float.is_integer, numbers)):
            return False
        # A few distinct small numbers may be grades, unless they count the rows.
        counts_rows = self.position == 0 and len(numbers) > 2 and numbers == sorted(numbers)
        return counts_rows or len(numbers) > 30 or min(numbers) > 100

    @property
    def is_text(self) -> bool:
        return bool(self.values) and not self.is_numeric and not self.is_id

    @property
    def is_classes(self) -> bool:
        is_few = self.distinct <= min(100, max(5, len(self.values) // 2))
        return is_few and self.mostly(lambda value: len(value.split()) <= 3)


def choose_columns(table: Table, options: ReadOptions, *, labelled: bool = True) -> Columns:
    """What the options name, and for the rest the only column that fits. Nothing is guessed."""
    roles = ROLES if labelled else ROLES[:2]
    given = {role: column for role, column in options.columns.items() if role in roles}
    chosen = {role: find_column(table, column, argument(role)) for role, column in given.items()}
    usual = dict(zip(roles, range(len(table.header)), strict=False)) if table.is_in_order else {}
    if usual and chosen.items() <= usual.items():
        return Columns(**usual)
    _refuse_shared_columns(table, chosen)
    profiles = [_Profile(table, position) for position in range(len(table.header))]

    def free(*shared_roles: str) -> list[_Profile]:
        taken = [position for role, position in chosen.items() if role not in shared_roles]
        return [column for column in profiles if column.position not in taken]

    for role in ROLES[:2]:  # the question may well name its own group
        if role not in chosen and len(named := _named(role, free("group"))) == 1:
            chosen[role] = named[0].position
    if missing := [role for role in ROLES[:2] if role not in chosen]:
        texts = _texts(table, free("group"), [argument(role) for role in missing])
        chosen |= {role: column.position for role, column in zip(missing, texts, strict=True)}
    if labelled:
        if "group" not in chosen and (group := _group(free())):
            chosen["group"] = group.position
        if "label" not in chosen and (label := _label(table, free())):
            chosen["label"] = label.position
    return Columns(**chosen)


def choose_text_column(table: Table, column: Column | None) -> int:
    """The column of a table that lists single texts."""
    if column is not None:
        return find_column(table, column, argument("text"))
    profiles = [_Profile(table, position) for position in range(len(table.header))]
    if len(profiles) == 1:
        return 0
    for position, name in enumerate(table.header):
        if names.simplified(name) == "text":
            return position
    return _texts(table, profiles, [argument("text")])[0].position


def single_text_columns(
    table: Table, options: ReadOptions, may_have_label: bool = False
) -> tuple[int, int | None] | None:
    """The columns of the text and of its cluster, if a row holds one text and not a pair."""
    if options.text_b is not None or options.label is not None or table.is_in_order:
        return None
    profiles = [_Profile(table, position) for position in range(len(table.header))]
    if options.group is not None:
        clusters = [profiles[find_column(table, options.group, argument("group"))]]
    else:
        clusters = _named("cluster", profiles)
    others = [column for column in profiles if column not in clusters]
    texts = [column for column in others if column.is_text and not names.is_aside(column.name)]
    labels = [c for c in others if names.hints_at_label(c.name) and c.is_numeric | c.is_classes]
    texts = [column for column in texts if column not in labels]
    if len(texts) != 1 or len(clusters) > 1 or (labels and not may_have_label):
        return None
    return texts[0].position, clusters[0].position if clusters else None


def find_column(table: Table, column: Column, flag: str) -> int:
    header, wanted = table.header, str(column)
    if isinstance(column, str):
        for spelling in (str, folded, names.simplified):
            matches = [at for at, name in enumerate(header) if spelling(name) == spelling(wanted)]
            if len(matches) == 1:
                return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise table.source.error(
        f"{flag} {quoted(wanted)} is not exactly one of its columns, {_listed(header)}.\n"
        f"Pass one of those names, or a number from 1 to {len(header)}."
    )


def _named(role: str, columns: list[_Profile]) -> list[_Profile]:
    return [column for column in columns if names.means(role, column.name)]


def _texts(table: Table, columns: list[_Profile], flags: list[str]) -> list[_Profile]:
    candidates = [c for c in columns if c.is_text and not names.means("label", c.name)]
    if len(candidates) < len(flags):
        raise table.source.error(
            f"found too few columns of text among {_listed(table.header)}.\n"
            f"Separate fields by commas, semicolons, tabs or |, or pass {' and '.join(flags)}."
            + (
                f" To train on single texts, pass {argument('group')} with their cluster, "
                f"or {argument('teacher')}."
            )
            * (argument("text") not in flags)
        )
    signs_of_another_role: list[Callable[[_Profile], bool]] = [
        lambda column: column.is_classes and names.hints_at_label(column.name),
        lambda column: column.is_sparse or names.means("group", column.name),
        lambda column: column.is_classes and column.distinct < min(6, len(column.values)),
        lambda column: names.is_aside(column.name),
        lambda column: column.is_classes and column.distinct < len(column.values),
        lambda column: column.is_classes and column.mostly(lambda value: " " not in value),
    ]
    for has_another_role in signs_of_another_role:
        likelier = [column for column in candidates if not has_another_role(column)]
        if len(likelier) >= len(flags):
            candidates = likelier
    if len(candidates) > len(flags):
        raise _ambiguous(table, candidates, "a text", flags)
    return candidates


def _group(columns: list[_Profile]) -> _Profile | None:
    for column in _named("group", columns):
        # A question's id that seldom repeats only numbers the rows.
        repeats = 0 < 2 * column.distinct <= len(column.values)
        if repeats or (column.values and names.simplified(column.name) == "group"):
            return column
    return None


def _label(table: Table, columns: list[_Profile]) -> _Profile | None:
    fitting = [column for column in columns if column.is_numeric or column.is_classes]
    candidates = (
        _named("label", columns)
        or [c for c in fitting if names.hints_at_label(c.name) and not names.is_id(c.name)]
        or [c for c in fitting if not (c.is_id or c.is_sparse or names.is_aside(c.name))]
    )
    if len(candidates) > 1:
        raise _ambiguous(table, candidates, "the label", [argument("label")])
    return candidates[0] if candidates else None


def _refuse_shared_columns(table: Table, chosen: dict[str, int]) -> None:
    roles: dict[int, str] = {}
    for role, position in chosen.items():
        if role != "group" and roles.setdefault(position, role) != role:
            raise table.source.error(
                f"{argument(roles[position])} and {argument(role)} are both "
                f"{quoted(table.header[position])}.\nGive each a column of its own."
            )


def _ambiguous(table: Table, columns: list[_Profile], role: str, flags: list[str]) -> InputError:
    return table.source.error(
        f"{_listed([column.name for column in columns])} could each be {role}.\n"
        f"Pass {' and '.join(flags)} with a column's name, or its number from 1."
    )


def _listed(header: Sequence[str]) -> str:
    shown = list(map(quoted, header[:20]))
    if len(header) > len(shown):
        shown.append(counted(len(header) - len(shown), "other"))
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
