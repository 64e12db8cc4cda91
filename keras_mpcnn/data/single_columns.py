"""Choosing the columns of a table that has one text to a row, and telling it from one of pairs."""

from keras_mpcnn.data import names
from keras_mpcnn.data.columns import (
    could_be_part_of_a_text,
    detect_texts,
    is_from_suggest,
    report_unused,
)
from keras_mpcnn.data.options import (
    ROLES,
    Positions,
    ReadOptions,
    find_both_texts,
    find_column,
    find_remembered,
    find_text_columns,
)
from keras_mpcnn.data.profiles import Profile, named, profiles_of
from keras_mpcnn.data.table import Table


def choose_text_columns(table: Table, options: ReadOptions) -> Positions:
    """The columns of the text, where the rows are known to be single texts."""
    chosen = _given_text(table, options) or find_remembered(table, options.remembered.get("text_a"))
    if len(table.header) == 1:
        return (0,)
    profiles = profiles_of(table)
    plain = [column for column in profiles if names.simplified(column.name) == "text"]
    text = chosen or ((plain or detect_texts(table, profiles, ["text"]))[0].position,)
    report_unused(table, profiles, {"text": text}, is_detected=chosen is None)
    return text


def single_text_columns(
    table: Table, options: ReadOptions, *, labelled: bool = True
) -> tuple[Positions, int | None] | None:
    """The columns of the text and of its cluster or class, or None if the rows are pairs."""
    if _are_known_to_be_pairs(table, options):
        return None
    known, text = options.remembered, _given_text(table, options)
    given = [find_column(table, options.columns[r], r) for r in ROLES[2:] if r in options.columns]
    if not (text or known.get("text_b")) and (own := find_remembered(table, known.get("text_a"))):
        given = given or list(find_remembered(table, known.get("group")) or ())
        if given or not labelled:  # the table is like the one that the model was trained on
            return own, next(iter(given), None)

    profiles = profiles_of(table)
    free = [column for column in profiles if column.position not in (text or ())]
    labels = [c for c in free if names.hints_at_label(c.name) and c.is_numeric | c.is_classes]
    classes = [profiles[at] for at in given] or named("cluster", free)
    if labelled:
        classes = classes or named("class", free) or (labels if options.text is None else [])
    cluster = max(classes, key=lambda column: column.distinct, default=None)  # the finest
    if options.text is None:
        echoes = [column for column in free if _restates(column, cluster, options)]
        others = [column for column in profiles if column not in classes + echoes]
        if labelled and options.label is None and any(column in labels for column in others):
            return None
        others = [column for column in others if column not in labels]
        is_sure = bool(given) or any(column.is_text for column in echoes)
        if not (parts := _one_text(others, text or (), cluster, is_sure)):
            return None
        text = text or find_remembered(table, known.get("text_a")) or parts
    return text or (), cluster.position if cluster else None


def _given_text(table: Table, options: ReadOptions) -> Positions | None:
    roles = [role for role in ("text_a", "text") if role in options.columns]
    return find_text_columns(table, options.columns[roles[0]], roles[0]) if roles else None


def _are_known_to_be_pairs(table: Table, options: ReadOptions) -> bool:
    if options.text_b is not None or is_from_suggest(table):
        return True
    if table.is_in_order and not options.columns:
        return True
    if options.text is not None:
        return bool(find_both_texts(table, options.text))
    sides = (find_remembered(table, options.remembered.get(r), ROLES[:2]) for r in ROLES[1::-1])
    return options.columns.keys() >= {"label", "group"} or (options.text_a is None and all(sides))


def _restates(column: Profile, cluster: Profile | None, options: ReadOptions) -> bool:
    """A query goes with its group too, but is a text."""
    if cluster is None or options.group is not None or names.means("group", cluster.name):
        return False
    return column.restates(cluster) and not names.means("text_a", column.name)


def _one_text(
    columns: list[Profile], given: Positions, cluster: Profile | None, is_sure: bool
) -> Positions:
    """The columns that make one text together, or none if they hold the two texts of a pair.

    `is_sure` says that `cluster` was named by the user, or is spelled out by another column.
    """
    texts = [column for column in columns if column.is_text or column.position in given]
    plain = [column for column in texts if not names.is_aside(column.name)] or texts
    parts = list(filter(could_be_part_of_a_text, plain)) or plain
    sides = [role for role in ROLES[:2] if named(role, columns)]
    if len(sides) > 1 or sum(bool(names.side(column.name)) for column in parts) > 1:
        return ()
    is_alone = len(plain) == 1 or all(column.position in given for column in plain)
    are_fields = all(names.is_text_header(column.name) for column in parts)  # as subject and body
    if cluster is None or names.means("group", cluster.name):
        is_one = is_alone
    elif names.means("cluster", cluster.name):  # unless pairs of a topic have a label beside it
        has_label = any(
            c.is_numeric | c.is_classes and not c.is_id for c in columns if c not in parts
        )
        is_one = len(parts) == 1 or is_sure or are_fields or not has_label
    else:  # pairs have labels too, but mostly two, or grades
        is_class = cluster.distinct > 2 and (is_sure or names.means("class", cluster.name))
        is_record = is_class and are_fields and not sides and (is_sure or cluster.is_text)
        is_only = is_alone and (is_sure or (is_class and (len(texts) == 1 or are_fields)))
        is_one = (is_only or is_record) and not cluster.has_fractions
    return tuple(column.position for column in parts) if is_one else ()
