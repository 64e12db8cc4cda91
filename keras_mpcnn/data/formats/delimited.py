"""CSV, TSV and their kin: the separator, and whether quotes enclose texts or belong to them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from keras_mpcnn.data.files import TextFile
from keras_mpcnn.data.formats.grid import grid_table
from keras_mpcnn.data.limits import MAX_LINE_CHARACTERS
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Row, Table

_SEPARATORS = ",;\t|"
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_EXCEL_HINT = re.compile(r"sep=(.)\s*")


def delimited_table(text: TextFile, options: ReadOptions) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = [line.rstrip("\r\n") for line in islice(text.lines(), 40)]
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


def _separator(lines: list[str]) -> str:
    from clevercsv import Detector

    sample = "\n".join(line for line in lines if line.strip())[:20_000]
    dialect = Detector().detect(sample, delimiters=_SEPARATORS) if sample else None
    return (dialect and dialect.delimiter) or _ONE_COLUMN


def _is_padded(lines: list[str], separator: str) -> bool:
    """Whether a space follows every separator, as people type it: a, "b, c", d."""
    sample = "\n".join(lines)
    return sample.count(f'{separator} "') > 0 and f'{separator}"' not in sample


def _has_bare_quotes(text: TextFile, dialect: dict[str, Any]) -> bool:
    """Corpora often write quotes as they are. Taken for CSV quoting, they merge rows silently.

    The whole file is read both ways, and the reading with fewer misshapen rows wins.
    """
    reader = csv.reader(text.lines(), **dialect)
    widths: Counter[int] = Counter()
    errors = -1
    is_read = False
    while not is_read:
        errors += 1
        with suppress(csv.Error):
            widths.update(map(len, reader))
            is_read = True
    spans_lines = reader.line_num > widths.total()
    if not errors and not spans_lines:
        return False

    bare_widths: Counter[int] = Counter()
    enclosed = 0
    for cells in csv.reader(text.lines(), **dialect, quoting=csv.QUOTE_NONE):
        bare_widths[len(cells)] += 1
        enclosed += any(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
    lost_lines = reader.line_num - widths.total()
    if not errors and dialect["delimiter"] != "\t":
        return False
    return _misshapen(bare_widths) + enclosed / 2 < _misshapen(widths) + max(errors, lost_lines > 0)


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
            # The quote took the following lines with it, and each of those is a row lost too.
            for lost in range(line, reader.line_num + 1):
                text.source.reject(
                    lost,
                    'a quote is not closed where its field ends (inside quotes, write " as "")',
                )
            line = reader.line_num + 1
