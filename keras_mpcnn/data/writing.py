"""Writing rows as they come, in the format that a file's suffix names."""

import csv
import datetime
import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

from keras_mpcnn._utils.atomic import check_writable, replacing
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data.cells import as_text, escaped, is_missing, unescaped
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError

Rows = Iterable[Sequence[Any]]

_SHORT_NUMBER = re.compile(r"-?[0-9]{1,9}(\.[0-9]{1,6})?")
_TIME_FORMATS = {  # a datetime is also a date, so it comes first
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_EXCEL_LIMITS = "1,048,576 rows, 16,384 columns and 32,767 characters in a cell"


def write_table(path: Path | None, header: Sequence[str], rows: Rows) -> None:
    """Write .csv, .tsv, .jsonl, .json or .xlsx, whole or not at all. No path is CSV on stdout."""
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # the locale may allow only ASCII
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        _write_delimited(sys.stdout, header, rows)
        return
    check_table_path(path)
    suffix = path.suffix.lower()
    with replacing(path) as draft:
        if suffix == ".xlsx":
            _write_workbook(draft, header, rows, path)
            return
        # A lone surrogate from a JSON file goes out as the escape that it came in as.
        with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            _TEXT_WRITERS[suffix](file, header, rows)


def check_table_path(path: Path) -> None:
    """Refuse a path that `write_table` could not write, before any work is done."""
    if path.suffix.lower() not in (*_TEXT_WRITERS, ".xlsx"):
        raise InputError(
            f"{path}: its name does not tell a format that can be written.\n"
            f"End it with {', '.join(_TEXT_WRITERS)} or .xlsx."
        )
    if path.is_dir():
        raise InputError(f"{path}: this is a folder.\nName a file to write.")
    check_writable(path)


def unused_name(name: str, header: Sequence[Any]) -> str:
    """A name for a column that we add, prefixed if the input has a column of that name."""
    taken = {str(column).strip().lower() for column in header}
    while name in taken:
        name = f"predicted_{name}"
    return name


def distinct_names(header: Sequence[str]) -> list[str]:
    """The names as keys of an object, which can't hold one twice: a repeat gets a number."""
    keys: list[str] = []
    for name in header:
        numbered = (f"{name}_{number}" for number in range(2, len(header) + 2))
        keys.append(
            next(k for k in numbered if k not in (*keys, *header)) if name in keys else name
        )
    return keys


def as_records(header: Sequence[str], rows: Rows) -> Iterator[dict[str, Any]]:
    """Each row as a dict, with the plain values that a .json file would hold."""
    keys = distinct_names(header)
    for row in rows:
        if all(type(cell) is str for cell in row):
            yield dict(zip(keys, row, strict=True))
        else:
            yield json.loads(next(_json_records(keys, [row])))


def _write_delimited(
    file: IO[str], header: Sequence[str], rows: Rows, separator: str = ","
) -> None:
    changed = 0

    def as_cell(cell: Any) -> Any:
        nonlocal changed
        if isinstance(cell, str) and (safe := escaped(cell)) != cell:
            changed += 1
            return safe
        return _to_json(cell) if isinstance(cell, list | dict) else cell

    writer = csv.writer(_UnixLines(file), delimiter=separator)
    writer.writerows(map(as_cell, row) for row in chain([header], rows))
    if changed:
        log.warning(
            f"Put an apostrophe (') before {counted(changed, 'cell')} starting with =, +, -, @ or "
            "', which a spreadsheet would run or alter. mpcnn reads them back without it. For "
            "other programs, write .xlsx or .jsonl."
        )


class _UnixLines:
    """Ends lines with LF. Told to do so itself, `csv` would leave a CR inside a text unquoted."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, line: str) -> None:
        self._file.write(line[:-2] + "\n")


def _write_json_lines(file: IO[str], header: Sequence[str], rows: Rows) -> None:
    file.writelines(record + "\n" for record in _json_records(header, rows))


def _write_json(file: IO[str], header: Sequence[str], rows: Rows) -> None:
    file.write("[")
    for number, record in enumerate(_json_records(header, rows)):
        file.write((",\n" if number else "\n") + record)
    file.write("\n]\n")


def _json_records(header: Sequence[str], rows: Rows) -> Iterator[str]:
    keys = distinct_names(header)
    for row in rows:
        yield _to_json(dict(zip(keys, map(_plain, row), strict=True)))


def _plain(cell: Any) -> Any:
    """A NumPy value as a plain Python one, and None for what JSON and Excel can't hold."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    return None if is_missing(cell) or (isinstance(cell, float) and math.isinf(cell)) else cell


def _write_workbook(draft: Path, header: Sequence[str], rows: Rows, path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": draft.parent}
    try:
        with xlsxwriter.Workbook(draft, options) as workbook:
            sheet = workbook.add_worksheet()
            formats = {k: workbook.add_format({"num_format": f}) for k, f in _TIME_FORMATS.items()}
            for row, cells in enumerate(chain([header], rows)):
                for column, cell in enumerate(cells):
                    if _write_cell(sheet, row, column, _plain(cell), formats):
                        raise InputError(
                            f"{path}, row {row + 1}: it does not fit a workbook, which holds "
                            f"{_EXCEL_LIMITS}.\nWrite .csv or .jsonl."
                        )
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError, which `replacing` explains


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[Any, Any]) -> int:
    """Write by type, since `sheet.write` turns texts into formulas and links. 0 is success."""
    if cell is None:
        return 0
    if isinstance(cell, bool):
        return sheet.write_boolean(row, column, cell)
    if isinstance(cell, tuple(formats)) and _fits_excel(cell):
        if row == 1:  # a date that is wider than its column shows as ####
            sheet.set_column(column, column, 19)
        kind = next(kind for kind in formats if isinstance(cell, kind))
        return sheet.write_datetime(row, column, cell, formats[kind])
    text = _to_json(cell) if isinstance(cell, list | dict) else str(cell)
    is_number = isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 10**15)
    # A text is stored in the plainest form that reads back the same, so "007" is no number.
    if is_number or (_SHORT_NUMBER.fullmatch(text) and as_text(float(text) + 0.0) == text):
        return sheet.write_number(row, column, float(cell))
    return sheet.write_string(row, column, text if unescaped(text) == text else escaped(text))


def _fits_excel(time: Any) -> bool:
    """Excel has no time zones and no dates before 1900, so such values are written as text."""
    return getattr(time, "tzinfo", None) is None and getattr(time, "year", 1900) >= 1900


_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_TEXT_WRITERS: dict[str, Callable[[IO[str], Sequence[str], Rows], None]] = {
    ".csv": _write_delimited,
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
}
