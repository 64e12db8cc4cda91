"""From a table's rows to pairs: each row is checked here, whatever format it came in."""

from array import array
from collections.abc import Iterator
from itertools import compress
from typing import Any

from keras_mpcnn.data.cells import as_text, folded, is_missing, quoted
from keras_mpcnn.data.columns import Columns, choose_columns
from keras_mpcnn.data.labels import parse_labels
from keras_mpcnn.data.limits import MAX_TEXT_CHARACTERS
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.table import Table, counted
from keras_mpcnn.errors import argument

_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}


def to_pairs(table: Table, options: ReadOptions) -> Pairs:
    source, columns = table.source, choose_columns(table, options)
    rows = array("L")
    text_a: list[str] = []
    text_b: list[str] = []
    typed_labels: list[str] = []
    groups: list[str] = []
    shared: dict[str, str] = {}  # labels and groups repeat: keep one copy of each

    for row, cells, a, b in checked_rows(table, columns):
        if not (a and b) and any(folded(as_text(cell)).rstrip(":") in _TOTALS for cell in cells):
            source.reject(row, "it sums up other rows, and is not a pair")
            continue
        if columns.group is not None:
            if not (group := as_text(cells[columns.group]).strip()):
                source.reject(row, "the group is empty")
                continue
            groups.append(shared.setdefault(group, group))
        if columns.label is not None:
            label = as_text(cells[columns.label])
            typed_labels.append(shared.setdefault(label, label))
        rows.append(row)
        text_a.append(a)
        text_b.append(b)

    labels: list[Any] = []
    if any(map(str.strip, typed_labels)):
        labels = parse_labels(typed_labels, rows, source)
    if None in labels:
        is_good = [label is not None for label in labels]
        for column in (text_a, text_b, labels, groups):
            column[:] = compress(column, is_good)
    if not text_a:
        raise source.no_rows()
    for position, texts in ((columns.text_a, text_a), (columns.text_b, text_b)):
        if labels and not any(texts):
            name = quoted(table.header[position])
            advice = f"Pass {argument('text_a')} and {argument('text_b')}."
            raise source.error(f"every text in {name} is empty.\n{advice}")

    chosen = columns.named(table.header) | ({} if labels else {"label": None})
    source.announce(f"{counted(len(text_a), 'row')}; {columns.describe(table.header)}")
    source.warn()
    return Pairs(text_a, text_b, labels or None, groups or None, source.name, chosen)


def checked_rows(table: Table, columns: Columns) -> Iterator[tuple[int, list[Any], str, str]]:
    """The number, the cells and the two texts of each row that is not rejected."""
    source, width = table.source, len(table.header)
    needed = 1 + max(columns.text_a, columns.text_b, columns.label or 0, columns.group or 0)
    for row, cells in table.rows:
        if len(cells) < needed:
            source.reject(row, f"it has too few fields: {len(cells)}, where {width} are expected")
            continue
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        a = checked_text(table, row, cells, columns.text_a)
        if a is not None and (b := checked_text(table, row, cells, columns.text_b)) is not None:
            yield row, cells, a, b


def checked_text(table: Table, row: int, cells: list[Any], position: int) -> str | None:
    """The text in a cell, without the space around it, or None if the row is rejected."""
    text = cells[position]
    if not (type(text) is str and text.isascii() and len(text) <= MAX_TEXT_CHARACTERS):
        if fault := _fault(text):
            table.source.reject(row, f"the text in {quoted(table.header[position])} {fault}")
            return None
        text = as_text(text)
    if not (text := text.strip("\0").strip()):  # fixed-width exports pad with NUL
        table.source.notice(row, "a text is empty")
    return text


def _fault(cell: Any) -> str | None:
    if not isinstance(cell, str):
        if isinstance(cell, list | tuple | dict | bytes):
            return f"is of type {type(cell).__name__}, not a string"
        return "is missing" if is_missing(cell) else None
    if len(cell) > MAX_TEXT_CHARACTERS:
        return f"is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters"
    try:
        cell.encode()
    except UnicodeEncodeError:
        return "holds half of a character (a lone surrogate)"
    return None
