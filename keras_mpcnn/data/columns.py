"""Choosing the columns of the texts, the label and the group.

The user's choice comes first, then the columns that a model remembers, then detection by names and
values. Where several columns fit, the error names them: nothing is guessed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import listed, quoted
from keras_mpcnn.data.named_columns import (
    Positions,
    find_column,
    find_remembered,
    find_text_columns,
    names_at,
)
from keras_mpcnn.data.options import ROLES, ReadOptions
from keras_mpcnn.data.profiles import Profile, profiles_of
from keras_mpcnn.data.table import Table
from keras_mpcnn.data.unused_columns import report_unused, spelled_list
from keras_mpcnn.errors import InputError, argument

_TEXT_ROLES = ROLES[:2]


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
    if table.is_in_order:
        usual: dict[str, Positions] = {
            role: (at,) for at, role in enumerate(roles[: len(table.header)])
        }
        if chosen.items() <= usual.items():
            return _as_columns(usual)
    _refuse_shared_columns(table, chosen)
    chosen |= _remembered(table, options, chosen, roles)
    is_detected = not chosen.keys() >= set(_TEXT_ROLES)
    profiles = profiles_of(table)

    def free(*shared_roles: str) -> list[Profile]:
        taken = {at for role in chosen if role not in shared_roles for at in chosen[role]}
        return [column for column in profiles if column.position not in taken]

    if labelled and options.text_b is None and "label" not in chosen:
        chosen["negatives"] = _negatives(free())
    for role in _TEXT_ROLES:  # the question may well name its own group
        if role not in chosen and len(named := _named(role, free("group"))) == 1:
            chosen[role] = (named[0].position,)
    if missing := [role for role in _TEXT_ROLES if role not in chosen]:
        texts = _texts(table, free("group"), missing)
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


def choose_text_columns(table: Table, options: ReadOptions) -> Positions:
    """The columns of the text in a table of single texts. The options hold them as `text_a`."""
    if options.text_a is not None:
        chosen: Positions | None = find_text_columns(table, options.text_a, "text")
    else:
        chosen = find_remembered(table, options.remembered.get("text_a"), any_side=True)
    if len(table.header) == 1:
        return (0,)
    profiles = profiles_of(table)
    named = [column for column in profiles if names.simplified(column.name) == "text"]
    text = chosen or ((named or _texts(table, profiles, ["text"]))[0].position,)
    report_unused(table, profiles, {"text": text}, is_detected=chosen is None)
    return text


def single_text_columns(
    table: Table, options: ReadOptions, may_have_label: bool = False
) -> tuple[Positions, int | None] | None:
    """The columns of the text and of its cluster, or None if the rows are pairs.

    The cluster is the column given as the group or as the label, or one with a name like "intent".
    """
    has_both = options.label is not None and options.group is not None
    if options.text_b is not None or has_both or (table.is_in_order and not options.columns):
        return None
    profiles = profiles_of(table)
    text = None if options.text_a is None else _given(table, options, "text_a")
    clusters = _named("cluster", profiles)
    if options.remembered.get("text_b") is None:  # a model that was trained on single texts
        text = text or find_remembered(table, options.remembered.get("text_a"))
        if text and (remembered := find_remembered(table, options.remembered.get("group"))):
            clusters = [profiles[remembered[0]]]
    for role in options.columns.keys() & {"label", "group"}:
        clusters = [profiles[_given(table, options, role)[0]]]
        if role == "label" and clusters[0].has_fractions:  # grades, and so of pairs
            return None
    others = [column for column in profiles if column not in clusters]
    labels = [c for c in others if names.hints_at_label(c.name) and c.is_numeric | c.is_classes]
    if len(clusters) > 1 or (labels and not may_have_label and options.label is None):
        return None
    texts = [c for c in others if c.is_text and not names.is_aside(c.name) and c not in labels]
    if text is None and len(texts) == 1:
        text = (texts[0].position,)
    if text is None or any(column.position not in text for column in texts):
        return None
    return text, clusters[0].position if clusters else None


def _given(table: Table, options: ReadOptions, role: str) -> Positions:
    if role in _TEXT_ROLES:
        return find_text_columns(table, options.columns[role], role)
    return (find_column(table, options.columns[role], role),)


def _remembered(
    table: Table, options: ReadOptions, given: dict[str, Positions], roles: Sequence[str]
) -> dict[str, Positions]:
    """The model's columns for the roles that are not given, if the table has both of its texts."""
    taken = {at for role in given if role != "group" for at in given[role]}
    found = {
        role: positions
        for role in roles
        if role not in given
        and (positions := find_remembered(table, options.remembered.get(role)))
        and taken.isdisjoint(positions)
    }
    return found if found.keys() >= set(_TEXT_ROLES) else {}


def _as_columns(chosen: dict[str, Positions]) -> Columns:
    label, group = (chosen[role][0] if role in chosen else None for role in ROLES[2:])
    return Columns(chosen["text_a"], chosen["text_b"], label, group, chosen.get("negatives", ()))


def _named(role: str, columns: list[Profile]) -> list[Profile]:
    return [column for column in columns if names.means(role, column.name)]


def _negatives(columns: list[Profile]) -> Positions:
    if _named("label", columns):
        return ()
    return tuple(column.position for column in _named("negative", columns) if column.is_text)


def _texts(table: Table, columns: list[Profile], roles: list[str]) -> list[Profile]:
    """One column of text for each role, in the table's order."""
    candidates = [c for c in columns if c.is_text and not names.means("label", c.name)]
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
    for column in _named("group", columns):
        # A question's id that seldom repeats only numbers the rows.
        repeats = 0 < 2 * column.distinct <= len(column.values)
        if repeats or (column.values and names.simplified(column.name) == "group"):
            return column
    return None


def _label(table: Table, columns: list[Profile]) -> Profile | None:
    fitting = [column for column in columns if column.is_numeric or column.is_classes]
    # A column such as "left_price" describes one text, and not the pair.
    fitting = [column for column in fitting if names.side(column.name) not in ("left", "right")]
    candidates = (
        _named("label", columns)
        or [c for c in fitting if names.hints_at_label(c.name) and not names.is_id(c.name)]
        or [c for c in fitting if not (c.is_id or c.is_sparse or names.is_aside(c.name))]
    )
    if len(candidates) > 1:
        raise _ambiguous(table, candidates, "the label", ["label"])
    return candidates[0] if candidates else None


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
            f" To train on single texts, pass {argument('group')} with their cluster, "
            f"or {argument('teacher')}."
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
