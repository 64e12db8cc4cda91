"""Choosing the columns of a pair's texts, label and group.

The user's choice comes first, then the columns that a model remembers, then detection by names and
values. Where several columns fit, the error names them: nothing is guessed.
"""

import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import listed, quoted
from keras_mpcnn.data.options import (
    ROLES,
    Positions,
    ReadOptions,
    as_list,
    find_both_texts,
    find_column,
    find_remembered,
    find_text_columns,
    names_at,
)
from keras_mpcnn.data.profiles import Profile, named, profiles_of
from keras_mpcnn.data.table import Table, numbered_header
from keras_mpcnn.errors import InputError, argument, is_command_line

_TEXT_ROLES = ROLES[:2]

_FEW_CLASSES = 10


@dataclass(frozen=True)
class Columns:
    """The positions of a pair's columns in the header, from 0.

    A table of triplets has `negatives` and no label: `text_a` matches `text_b`, and none of those.
    """

    text_a: Positions
    text_b: Positions
    label: int | None = None
    group: int | None = None
    negatives: Positions = ()

    def named(self, header: Sequence[str]) -> dict[str, str | list[str] | None]:
        return {role: names_at(header, getattr(self, role)) for role in ROLES}


def choose_columns(table: Table, options: ReadOptions, *, labelled: bool = True) -> Columns:
    """The columns of a table of pairs. Without `labelled`, only those of the texts."""
    roles = ROLES if labelled else _TEXT_ROLES
    chosen = {role: _given(table, options, role) for role in roles if role in options.columns}
    if options.text is not None:
        if not (both := find_both_texts(table, options.text)):
            find_text_columns(table, options.text, "text")  # a mistyped name is the likelier fault
            raise table.source.error(
                f"{argument('text')} gives each row one text.\nTo train or evaluate on those, pass "
                f"{argument('label')} with their class. For pairs, pass {argument('text_a')} and "
                f"{argument('text_b')}."
            )
        chosen = both | chosen
    if table.is_in_order:
        usual: dict[str, Positions] = {
            role: (at,) for at, role in enumerate(roles[: len(table.header)])
        }
        if chosen.items() <= usual.items():
            return _as_columns(usual)
    _refuse_shared_columns(table, chosen)
    if is_from_suggest(table) and chosen.keys().isdisjoint(_TEXT_ROLES):
        chosen |= {"text_a": (0,), "text_b": (1,)}
    chosen |= _remembered(table, options, chosen, roles)
    is_detected = not chosen.keys() >= set(_TEXT_ROLES)
    profiles = profiles_of(table)

    def free(*shared_roles: str) -> list[Profile]:
        taken = {at for role in chosen if role not in shared_roles for at in chosen[role]}
        return [column for column in profiles if column.position not in taken]

    if labelled and options.text_b is None and "label" not in chosen:
        chosen["negatives"] = _negatives(free())
    for role in _TEXT_ROLES:  # the question may well name its own group
        if role not in chosen and len(found := named(role, free("group"))) == 1:
            chosen[role] = (found[0].position,)
    if missing := [role for role in _TEXT_ROLES if role not in chosen]:
        texts = detect_texts(table, free("group"), missing)
        chosen |= {role: (column.position,) for role, column in zip(missing, texts, strict=True)}
    if labelled and "group" not in chosen and (group := _group(free())):
        chosen["group"] = (group.position,)
    needs_label = labelled and "label" not in chosen and not chosen.get("negatives")
    if needs_label and (label := _label(table, free())):
        chosen["label"] = (label.position,)
    used = [at for positions in chosen.values() for at in positions]
    texts_by_role = {role: chosen[role] for role in _TEXT_ROLES}
    report_unused(table, profiles, texts_by_role, used, is_detected=is_detected)
    return _as_columns(chosen)


def is_from_suggest(table: Table) -> bool:
    """Such a file's other columns only show the rows that its two texts were joined from."""
    return tuple(table.header[:3]) == ROLES[:3] and any(map(names.side, table.header[3:]))


def _given(table: Table, options: ReadOptions, role: str) -> Positions:
    if role in _TEXT_ROLES:
        return find_text_columns(table, options.columns[role], role)
    return (find_column(table, options.columns[role], role),)


def _remembered(
    table: Table, options: ReadOptions, given: dict[str, Positions], roles: Sequence[str]
) -> dict[str, Positions]:
    """The model's columns for the roles that are not given, unless a text is."""
    if not given.keys().isdisjoint(_TEXT_ROLES) or not options.remembered.get("text_b"):
        return {}
    texts = [name for role in _TEXT_ROLES for name in as_list(options.remembered[role])]
    if not find_remembered(table, texts, _TEXT_ROLES):
        return {}
    taken = {at for role in given if role != "group" for at in given[role]}
    found = {
        role: positions
        for role in roles
        if role not in given
        and (positions := find_remembered(table, options.remembered.get(role), [role]))
        and taken.isdisjoint(positions)
    }
    return found if found.keys() >= set(_TEXT_ROLES) else {}


def _as_columns(chosen: dict[str, Positions]) -> Columns:
    label, group = (chosen[role][0] if role in chosen else None for role in ROLES[2:])
    return Columns(chosen["text_a"], chosen["text_b"], label, group, chosen.get("negatives", ()))


def _negatives(columns: list[Profile]) -> Positions:
    if named("label", columns):
        return ()
    return tuple(column.position for column in named("negative", columns) if column.is_text)


def detect_texts(table: Table, columns: list[Profile], roles: list[str]) -> list[Profile]:
    """One column of text for each role, in the table's order."""
    labels = named("label", profiles_of(table))
    candidates = [c for c in columns if c.is_text and not names.means("label", c.name)]
    candidates = [c for c in candidates if not any(map(c.restates, labels))]
    if len(candidates) < len(roles):
        raise _too_few_texts(table, roles)
    signs_of_another_role: list[Callable[[Profile], bool]] = [
        lambda column: column.is_classes and names.hints_at_label(column.name),
        lambda column: column.is_sparse or names.means("group", column.name),
        lambda column: column.is_classes and column.distinct < min(6, len(column.values)),
        lambda column: names.is_aside(column.name),
        lambda column: column.is_classes and column.distinct < len(column.values),
        lambda column: column.is_classes and column.mostly(lambda value: " " not in value),
    ]
    for has_another_role in signs_of_another_role:
        likelier = [column for column in candidates if not has_another_role(column)]
        if len(likelier) >= len(roles):
            candidates = likelier
    if len(candidates) > len(roles):
        example = spelled_list(roles[0], [column.name for column in candidates[:2]])
        raise _ambiguous(table, candidates, "a text", roles, f" A list joins columns: {example}")
    return candidates


def _group(columns: list[Profile]) -> Profile | None:
    for column in named("group", columns):
        # A question's id that seldom repeats only numbers the rows.
        repeats = 0 < 2 * column.distinct <= len(column.values)
        if repeats or (column.values and names.simplified(column.name) == "group"):
            return column
    return None


def _label(table: Table, columns: list[Profile]) -> Profile | None:
    # A column such as "left_price" describes one text, and not the pair.
    columns = [column for column in columns if names.side(column.name) not in ("left", "right")]
    fitting = [column for column in columns if column.is_numeric or column.is_classes]
    blank = [c for c in columns if not c.values and c.name not in numbered_header(c.position + 1)]
    possible = [c for c in fitting + blank if not (c.is_id or names.is_aside(c.name))]
    candidates = (
        named("label", columns)
        or [c for c in fitting if names.hints_at_label(c.name) and not names.is_id(c.name)]
        or [c for c in possible if not c.is_sparse]
        or possible[:1]  # it is still to be filled in
    )
    if len(candidates) > 1:
        raise _ambiguous(table, candidates, "the label", ["label"])
    return next((c for c in candidates if not names.means("cluster", c.name)), None)


def _refuse_shared_columns(table: Table, chosen: dict[str, Positions]) -> None:
    roles: dict[int, str] = {}
    for role, positions in chosen.items():
        for position in positions:
            if role != "group" and roles.setdefault(position, role) != role:
                raise table.source.error(
                    f"{argument(roles[position])} and {argument(role)} are both "
                    f"{quoted(table.header[position])}.\nGive each a column of its own."
                )


def _too_few_texts(table: Table, roles: list[str]) -> InputError:
    advice = (
        f"Pass {' and '.join(map(argument, roles))} with a column's name, or its number from 1."
    )
    if len(table.header) == 1:
        advice = "Give each row two texts."
        if not table.source.is_in_memory:
            advice = "Separate the two texts of a row by a comma, a semicolon, a tab or |."
    if roles != ["text"]:
        advice += (
            f" To train on single texts, pass {argument('label')} with their class, "
            f"{argument('group')} with their cluster, or {argument('teacher')}."
        )
    return table.source.error(
        f"found too few columns of text among {listed(table.header)}.\n{advice}"
    )


def _ambiguous(
    table: Table, columns: list[Profile], meaning: str, roles: list[str], more_advice: str = ""
) -> InputError:
    if "no header" in table.source.notes:
        more_advice += f"\nIf its first row names the columns, pass {argument('header', True)}."
    return table.source.error(
        f"{listed([column.name for column in columns])} could each be {meaning}.\nPass "
        f"{' and '.join(map(argument, roles))} with a column's name, or its number from 1."
        + more_advice
    )


def report_unused(
    table: Table,
    profiles: list[Profile],
    texts: Mapping[str, Positions],
    others: Collection[int | None] = (),
    *,
    is_detected: bool,
) -> None:
    """Name the columns of text that are in neither `texts` (by argument) nor `others`.

    It is a warning if we chose the texts' columns, and only a note if the user did.
    """
    used = {*others, *(position for positions in texts.values() for position in positions)}
    spare = [column for column in profiles if column.position not in used]
    unused = [column for column in spare if could_be_part_of_a_text(column)]
    if not unused:
        return
    shown = listed([column.name for column in unused])
    if not is_detected:
        table.source.notes.append(f"{shown} not used")
        return
    examples = []
    for role, positions in texts.items():
        side = names.side(table.header[positions[0]])
        if side and any(names.side(column.name) == side for column in unused):
            extra = [c for c in spare if names.side(c.name) == side and not c.is_id]
        else:
            extra = [c for c in unused if not names.side(c.name) and role != "text_a"]
        joined = [table.header[at] for at in (*positions, *(c.position for c in extra))]
        examples.append(spelled_list(role, joined))
    table.source.doubts.append(
        f"the text in {shown} is not used. To join several columns into one text, list them: "
        + (" " if is_command_line() else ", ").join(examples)
    )


def spelled_list(role: str, columns: list[str]) -> str:
    """An argument that names several columns, ready to be pasted."""
    return argument(role, shlex.quote(",".join(columns)) if is_command_line() else columns)


def could_be_part_of_a_text(column: Profile) -> bool:
    name = column.name
    if not column.is_text or names.is_aside(name):
        return False
    if names.means("group", name) or names.means("cluster", name):
        return False
    is_category = column.is_classes and (
        names.hints_at_label(name) or column.distinct <= min(_FEW_CLASSES, len(column.values) // 2)
    )
    return not is_category or names.side(name) in ("left", "right")
