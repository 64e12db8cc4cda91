"""CSV, TSV and their kin: the separator, and whether quotes enclose texts or belong to them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from keras_mpcnn.data.files import TextFile
from keras_mpcnn.data.formats.grid import grid_table
from keras_mpcnn.data.limits import MAX_LINE_CHARACTERS
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Row, Table

_SEPARATORS = "\t|;,"  # a tie goes to the one that texts hold least
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_WELL_QUOTED = re.compile(r'"([^"]|"")*+"')
_ENOUGH_CHARACTERS = MAX_LINE_CHARACTERS // 101  # for 100 lines to fit in one field
_EXCEL_HINT = re.compile(r"sep=(.)\s*")
_OPEN_QUOTE = 'a quote is not closed where its field ends (inside quotes, write " as "")'


def delimited_table(text: TextFile, options: ReadOptions) -> Table:
    lines = _first_lines(text)
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    separator = hint[1] if hint else _separator(lines)
    dialect: dict[str, Any] = {
        "delimiter": separator,
        "strict": True,
        "skipinitialspace": _is_padded(lines, separator),
    }
    if _has_bare_quotes(text, dialect):
        dialect["quoting"] = csv.QUOTE_NONE
    rows = islice(_rows(text, dialect), bool(hint), None)
    return grid_table(rows, text.source, options, tabbed=separator == "\t")


def is_delimited(text: TextFile) -> bool:
    """Whether nearly all lines have one number of fields, which lines of prose seldom have."""
    lines = _first_lines(text)
    return any(_fit(lines, separator)[0] >= 0.8 for separator in _SEPARATORS)


def _first_lines(text: TextFile) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    filled_lines = (line for line in text.lines() if not line.isspace())
    return [line[:_ENOUGH_CHARACTERS].rstrip("\r\n") for line in islice(filled_lines, 100)]


def _separator(lines: list[str]) -> str:
    """The one that splits the most rows into an equal number of fields.

    Sniffers guess the quote character along with it, and are misled by the quotes in sentences.
    """
    best = max(_SEPARATORS, key=lambda separator: _fit(lines, separator))
    return best if _fit(lines, best)[0] > 1 / 3 else _ONE_COLUMN


def _fit(lines: list[str], separator: str) -> tuple[float, bool, int]:
    """The share of rows that have the commonest number of fields, and what breaks a tie."""
    fits = [(0.0, False, 0)]
    for quoting in (csv.QUOTE_MINIMAL, csv.QUOTE_NONE):
        rows = list(csv.reader(lines, delimiter=separator, quoting=quoting))
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        fits += [(n / len(rows), separator == "\t", width) for width, n in widths.items()]
    return max(fits)


def _is_padded(lines: list[str], separator: str) -> bool:
    """Whether spaces come between separators and quotes, as people type it: a, "b, c", d."""
    sample = "\n".join(lines)
    after_first_field = re.escape(separator) + r' +"[^"]*"(' + re.escape(separator) + "|$)"
    is_spaced = sample.count(separator) - sample.count(f"{separator} ") <= len(lines) // 10
    return is_spaced and bool(re.search(after_first_field, sample, re.MULTILINE))


def _has_bare_quotes(text: TextFile, dialect: dict[str, Any]) -> bool:
    """Corpora often write quotes as they are. Taken for CSV quoting, they merge rows silently.

    If quoting runs into trouble anywhere in the file, the reading with less trouble wins.
    """
    reader = csv.reader(text.lines(), **dialect)
    widths: Counter[int] = Counter()
    has_errors = False
    while True:
        try:
            widths.update(map(len, reader))
            break
        except csv.Error:
            has_errors = True
    if has_errors:
        trouble = reader.line_num - widths.total()  # the lines that gave no row of their own
    else:  # Two bare quotes can also pair up across lines with no error. Corpora use tabs.
        trouble = int(reader.line_num > widths.total() and dialect["delimiter"] == "\t")
    if not trouble:
        return False

    bare_widths: Counter[int] = Counter()
    enclosed = 0  # rows that a CSV writer seems to have quoted
    for cells in csv.reader(text.lines(), **dialect, quoting=csv.QUOTE_NONE):
        bare_widths[len(cells)] += 1
        enclosed += any(map(_WELL_QUOTED.fullmatch, cells))
    return _misshapen(bare_widths) + enclosed / 2 < _misshapen(widths) + trouble


def _misshapen(widths: Counter[int]) -> int:
    rows = [count for width, count in widths.items() if width]
    return sum(rows) - max(rows, default=0)


def _rows(text: TextFile, dialect: dict[str, Any]) -> Iterator[Row]:
    reader = csv.reader(text.lines(), **dialect)
    line = 1
    while True:
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
            return
        except csv.Error:
            # The quote took the following lines with it, and each of those is lost too.
            for lost in range(line, reader.line_num + 1):
                text.source.reject(lost, _OPEN_QUOTE)
            line = reader.line_num + 1
