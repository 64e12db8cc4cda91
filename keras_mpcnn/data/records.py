"""Reading a table of records to link or deduplicate, whose text is all of a row but its id."""

import re
from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import listed
from keras_mpcnn.data.columns import could_be_part_of_a_text
from keras_mpcnn.data.options import Positions, ReadOptions, find_text_columns
from keras_mpcnn.data.profiles import Profile, profiles_of
from keras_mpcnn.data.table import Table
from keras_mpcnn.data.texts import Texts, read_texts

_UUID = re.compile(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?")
_NUMBERED = re.compile(r"(\D*)(\d{1,15})")
_FIELDS_OF_A_RECORD = 3  # two columns of text may as well be a pair


def read_records(data: Any, **column: Any) -> Texts:
    """As `read_texts`, with every cell kept. Unless `text` names columns, all are used but ids."""
    return read_texts(data, keep_cells=True, choose_columns=record_columns, **column)


def record_columns(table: Table, options: ReadOptions) -> Positions:
    if options.text is not None:
        return find_text_columns(table, options.text, "text")
    profiles = profiles_of(table)
    ids = [column for column in profiles if _is_row_id(column)]
    if not ids or len(ids) == len(profiles):
        return tuple(range(len(profiles)))
    table.source.notes.append(f"left out as ids: {listed([column.name for column in ids])}")
    return tuple(column.position for column in profiles if column not in ids)


def holds_records(table: Table, options: ReadOptions) -> bool:
    """Whether rows that have no cluster are single records, and can't be meant as pairs."""
    if options.columns:
        return options.columns.keys() == {"text"}
    if len(table.header) == 1:
        return table.source.is_in_memory or names.is_text_header(table.header[0])
    if table.is_in_order or any(map(_belongs_to_a_pair, table.header)):
        return False
    return sum(map(could_be_part_of_a_text, profiles_of(table))) >= _FIELDS_OF_A_RECORD


def _belongs_to_a_pair(name: str) -> bool:
    has_role = any(names.means(role, name) for role in ("text_a", "text_b", "negative", "group"))
    return has_role or names.hints_at_label(name) or names.side(name) in ("left", "right")


def _is_row_id(column: Profile) -> bool:
    """An id that a state gave, such as a tax number, is the same in any table, so it is a field."""
    if names.is_official_id(column.name):
        return False
    if names.has_id_word(column.name) or column.mostly(_UUID.fullmatch):
        return True
    numbered = [found for value in column.values if (found := _NUMBERED.fullmatch(value))]
    if not column.values or column.distinct < len(column.values):
        return False
    if len(numbered) == len(column.values) and len({found[1] for found in numbered}) == 1:
        numbers = sorted(int(found[2]) for found in numbered)
        if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            return True
    return names.is_id(column.name) or (column.position == 0 and _are_keys(column))


def _are_keys(column: Profile) -> bool:
    """Whether the values are like "1041" and "C-1041", and not like an email or a phone number."""
    return all(re.fullmatch(r"[#a-z]*[-_]?\d{1,9}", value) for value in column.values)
