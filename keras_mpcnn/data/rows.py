"""From a table's rows to pairs. Every row is checked here, whatever format it came in."""

import datetime
from array import array
from collections.abc import Iterator
from itertools import compress
from numbers import Number
from typing import Any

from keras_mpcnn.data.cells import as_text, folded, is_missing, listed, quoted
from keras_mpcnn.data.columns import Columns, choose_columns
from keras_mpcnn.data.labels import parse_labels, unlabelled_marks
from keras_mpcnn.data.options import Positions, ReadOptions, describe
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.table import Provenance, Table, counted
from keras_mpcnn.errors import argument

MAX_TEXT_CHARACTERS = 1_000_000  # far above real use, and refused before it exhausts the memory
EMPTY_TEXT = "a text is empty"
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
_HAVE_A_SPELLING = (Number, datetime.date, datetime.time, datetime.timedelta)


def to_pairs(table: Table, options: ReadOptions) -> Pairs:
    """Read a whole table as labelled pairs, and log what was found."""
    source, columns = table.source, choose_columns(table, options)
    rows = array("L")
    text_a: list[str] = []
    text_b: list[str] = []
    typed_labels: list[str] = []
    groups: list[str] = []
    shared: dict[str, str] = {}  # labels and groups repeat: keep one copy of each
    for row, a, b, label, group in _labelled_rows(table, columns):
        rows.append(row)
        text_a.append(a)
        text_b.append(b)
        typed_labels.append(shared.setdefault(label, label))
        if group:
            groups.append(shared.setdefault(group, group))

    labels: list[Any] = []
    marks = unlabelled_marks(typed_labels, table, columns.label)
    if any(label.strip() and label not in marks for label in shared.keys() & typed_labels):
        labels = parse_labels(typed_labels, rows, source, marks)
    if None in labels:
        is_good = [label is not None for label in labels]
        for column in (text_a, text_b, labels, groups):
            column[:] = compress(column, is_good)
        rows = array("L", compress(rows, is_good))
    if not text_a:
        raise source.no_rows()
    for positions, texts in ((columns.text_a, text_a), (columns.text_b, text_b)):
        if labels and not any(texts):
            name = listed([table.header[at] for at in positions])
            advice = f"Pass {argument('text_a')} and {argument('text_b')}."
            raise source.error(f"every text in {name} is empty.\n{advice}")

    summary = f"{counted(len(text_a), 'row')}; {describe(columns.named(table.header))}"
    if columns.negatives:
        summary = (
            f"triplets, read as {labels.count(1):,} matching and {labels.count(0):,} non-matching "
            f"pairs; {describe(columns.named(table.header))}, "
            f"negative = {listed([table.header[at] for at in columns.negatives])}"
        )
    source.announce(summary)
    source.warn()
    chosen = columns.named(table.header) | ({} if labels else {"label": None})
    unfilled = None if labels or columns.label is None else table.header[columns.label]
    provenance = Provenance(rows, source.unit, unfilled)
    return Pairs(text_a, text_b, labels or None, groups or None, source.name, chosen, provenance)


def _labelled_rows(table: Table, columns: Columns) -> Iterator[tuple[int, str, str, str, str]]:
    """Each pair's row number, texts, label as typed and group. A triplet gives two pairs."""
    for row, cells, a, b in checked_rows(table, columns, allow_missing=False):
        if not (a and b) and any(folded(as_text(cell)).rstrip(":") in _TOTALS for cell in cells):
            table.source.reject(row, "it sums up other rows, and is not a pair")
            continue
        group = "" if columns.group is None else as_text(cells[columns.group]).strip()
        if columns.group is not None and not group:
            table.source.reject(row, "the group is empty")
        elif not columns.negatives:
            yield row, a, b, "" if columns.label is None else as_text(cells[columns.label]), group
        elif None not in (negatives := [_cell(table, row, cells, at) for at in columns.negatives]):
            yield row, a, b, "1", group
            yield from ((row, a, negative, "0", group) for negative in negatives if negative)


def checked_rows(
    table: Table, columns: Columns, *, allow_missing: bool = True
) -> Iterator[tuple[int, list[Any], str, str]]:
    """The number, the cells and the two texts of each row that is not rejected."""
    source, width = table.source, len(table.header)
    needed = 1 + max(*columns.text_a, *columns.text_b, columns.label or 0, columns.group or 0)
    for row, cells in table.rows:
        if len(cells) < needed:
            source.reject(row, f"it has too few fields: {len(cells)}, where {width} are expected")
            continue
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        if (a := checked_text(table, row, cells, columns.text_a, allow_missing)) is None:
            continue
        if (b := checked_text(table, row, cells, columns.text_b, allow_missing)) is not None:
            yield row, cells, a, b


def checked_text(
    table: Table, row: int, cells: list[Any], positions: Positions, allow_missing: bool = True
) -> str | None:
    """The text in these cells, or None if the row is rejected.

    Each cell loses the space around it, and those that are not empty are joined by one space.
    """
    if len(positions) == 1:
        text = _cell(table, row, cells, positions[0], allow_missing)
    else:
        parts = []
        for position in positions:
            if (part := _cell(table, row, cells, position)) is None:
                return None
            parts.append(part)
        text = " ".join(filter(None, parts))
        if len(text) > MAX_TEXT_CHARACTERS:
            table.source.reject(row, f"the joined text {text_fault(text)}")
            return None
    if text == "":
        table.source.notice(row, EMPTY_TEXT)
    return text


def text_fault(value: Any) -> str | None:
    """Why a value can't be read as a text, or None if it can. Numbers and dates can."""
    if not isinstance(value, str):
        if is_missing(value) or isinstance(value, _HAVE_A_SPELLING):
            return None
        return f"is of type {type(value).__name__}, not a string"
    if len(value) > MAX_TEXT_CHARACTERS:
        return f"is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters"
    return None


def _cell(
    table: Table, row: int, cells: list[Any], position: int, allow_missing: bool = True
) -> str | None:
    text = cells[position]
    if not (type(text) is str and text.isascii() and len(text) <= MAX_TEXT_CHARACTERS):
        fault = "is missing" if is_missing(text) and not allow_missing else text_fault(text)
        if fault := fault or _encoding_fault(as_text(text)):
            table.source.reject(row, f"the text in {quoted(table.header[position])} {fault}")
            return None
        text = as_text(text)
    return text.strip("\0").strip()  # fixed-width exports pad with NUL


def _encoding_fault(text: str) -> str | None:
    try:
        text.encode()
    except UnicodeEncodeError:
        return "holds half of a character (a lone surrogate)"
    return None
