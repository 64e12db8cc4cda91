"""Telling the user about columns of text that are not read, and how to include them."""

import shlex
from collections.abc import Collection, Mapping

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import listed
from keras_mpcnn.data.named_columns import Positions
from keras_mpcnn.data.profiles import Profile
from keras_mpcnn.data.table import Table
from keras_mpcnn.errors import argument, is_command_line

_FEW_CLASSES = 10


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
