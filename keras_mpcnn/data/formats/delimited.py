"""CSV, TSV and plain lines: finding any separator, and whether quotes are quoting or text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import as_number, folded, is_code, is_date_or_address, unescaped
from keras_mpcnn.data.files import MAX_LINE_CHARACTERS, TextFile
from keras_mpcnn.data.formats.grid import Start, find_start, grid_table, taken_as_data
from keras_mpcnn.data.options import Expected, ReadOptions
from keras_mpcnn.data.table import SAMPLE_ROWS, Row, Table

_SEPARATORS = "\t|;,"  # a tie goes to the one that texts hold least
_ONE_COLUMN = "\x1f"  # a separator that no text holds
_WELL_QUOTED = re.compile(r'"([^"]|"")*+"')
_ENOUGH_CHARACTERS = MAX_LINE_CHARACTERS // 101  # for 100 lines to fit in one field
_EXCEL_HINT = re.compile(r"sep=(.)\s*")
_THOUSANDS = re.compile(r"\d,\d{3}\b")
_CODE_FENCE = re.compile(r"```\w*")
_OPEN_QUOTE = 'a quote is not closed where its field ends (inside quotes, write " as "")'

_BLANK = ("", '""')  # a CSV writer quotes an empty cell that is alone in its row
_PACKED = (".gz", ".bz2", ".xz", ".zip")


def delimited_table(text: TextFile, options: ReadOptions, is_one_column: bool = False) -> Table:
    lines = _first_lines(text)
    hint = _EXCEL_HINT.fullmatch(lines[0]) if lines else None
    separator = hint[1] if hint else _ONE_COLUMN if is_one_column else _separator(lines)
    dialect: dict[str, Any] = {
        "delimiter": separator,
        "strict": True,
        "skipinitialspace": _is_padded(lines, separator),
    }
    if _has_bare_quotes(text, dialect):
        dialect["quoting"] = csv.QUOTE_NONE
    rows: Iterator[Row] = islice(_rows(text, dialect), bool(hint), None)
    if is_fenced(text):
        rows = (row for row in rows if not _CODE_FENCE.fullmatch("".join(row[1])))
    return grid_table(rows, text.source, options, tabbed=separator == "\t")


def has_columns(
    text: TextFile, options: ReadOptions, may_be_lines: bool, expects: Expected
) -> bool:
    """Whether the separators in a file of texts divide columns, or belong to the texts.

    Prose has a space after its commas, and seldom the same number of them on every line.
    """
    lines = _first_lines(text)
    if lines and _EXCEL_HINT.fullmatch(lines[0]):
        return True
    if (separator := _separator(lines)) == _ONE_COLUMN:
        return False
    share, _, width = _fit(lines, separator)
    rows = list(csv.reader(lines, delimiter=separator))
    expected = set(map(names.simplified, options.expected_names))
    if any(name.isdecimal() and int(name) > 1 for name in expected):  # a column's number
        return True
    if any(_is_header(row, expected) for row in rows[:10]):
        return True
    if any(len(row) == 1 and names.is_text_header(row[0].strip()) for row in rows[:1]):
        return False
    start = next((at for at, row in enumerate(rows[:5]) if len(row) == width), 0)  # after titles
    full = [row for row in rows if len(row) == width]
    is_regular = share >= 0.8 or (len(full) == len(rows) - start and len(full) > max(2, start))
    if not is_regular and may_be_lines:
        return False
    if separator == "\t" or (is_regular and (expects == "either" and not may_be_lines)):
        return True
    starts_with_ids = is_regular and _are_values([row[0] for row in full])
    return starts_with_ids or 2 * sum(map(_is_prose, full)) <= len(full)


def _is_header(row: list[str], expected: set[str]) -> bool:
    if len(row) < 2 or any(len(cell.split()) > 3 for cell in row):
        return False
    known = [names.is_known(c) or names.is_text_header(c.strip()) or names.is_id(c) for c in row]
    return sum(known) >= 2 or any(names.simplified(cell) in expected - {""} for cell in row)


def _are_values(cells: Sequence[str]) -> bool:
    values = [folded(cell) for cell in cells[1:]]  # the first may be a header
    kinds = (is_code, is_date_or_address, lambda value: as_number(value) is not None)
    return len(values) > 1 and any(all(map(is_kind, values)) for is_kind in kinds)


def _is_prose(cells: list[str]) -> bool:
    """Whether each separator has a space after it, or lies within a number such as 1,000."""
    return all(
        after.startswith(" ") or _THOUSANDS.match(f"{before[-1:]},{after}")
        for before, after in pairwise(cells)
    )


def is_fenced(text: TextFile) -> bool:
    """Whether the file is a Markdown code block, as a table that was copied from a chat is."""
    return bool(_CODE_FENCE.fullmatch("".join(text.read(20).splitlines()[:1])))


def _first_lines(text: TextFile) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    filled_lines = (line for line in text.lines() if not (line.isspace() or line.startswith("```")))
    return [line[:_ENOUGH_CHARACTERS].rstrip("\r\n") for line in islice(filled_lines, 100)]


def _separator(lines: list[str]) -> str:
    """The separator that splits the most rows into an equal number of fields.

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
    """Whether quotes are part of the texts, as in many corpora. As quoting, they'd merge rows.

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
                yield line, list(map(unescaped, cells))
                line = reader.line_num + 1
            return
        except csv.Error:
            # The quote took the following lines with it, and each of those is lost too.
            for lost in range(line, reader.line_num + 1):
                text.source.reject(lost, _OPEN_QUOTE)
            line = reader.line_num + 1


def plain_suffix(path: Path) -> str | None:
    """The suffix, ".txt" or "", if the file's name leaves it open that it is a list of lines."""
    name = Path(path.name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _PACKED else name.suffix
    return suffix if suffix in ("", ".txt") else None


def lines_table(text: TextFile, options: ReadOptions, *, is_txt: bool) -> Table | None:
    """The file's lines as texts. None if it has a header, which in .txt only the user can say."""
    lines = [line.rstrip("\r\n") for line in text.lines()]
    rows = [(at, [line]) for at, line in enumerate(lines, 1) if line.strip() not in _BLANK]
    if not rows:
        raise text.source.no_rows()
    top = [[cells[0].strip()] for _, cells in rows[:SAMPLE_ROWS]]
    numbers = [number for number, _ in rows[:SAMPLE_ROWS]]
    start = find_start(top, numbers, options, is_usual=False)
    if is_txt and not (options.header or [options.text] == top[0]):
        is_in_doubt = (start.has_header or start.doubt) and not start.titles
        start = Start(0, False, taken_as_data(top[0][0]) if is_in_doubt else None)
    if start.doubt:
        text.source.doubts.append(start.doubt)
    if start.has_header:
        return None
    if blank := len(lines) - len(rows):
        text.source.notes.append(f"blank lines left out: {blank:,}")
    return Table(text.source, ["text"], rows, has_columns=False)
