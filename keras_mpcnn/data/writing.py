"""Writing rows as they come, in the format that a file's suffix names."""

import csv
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
from keras_mpcnn.errors import InputError

Rows = Iterable[Sequence[Any]]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NEGATIVE_NUMBER = re.compile(r"-(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,8})(\.(0|[0-9]{0,5}[1-9]))?")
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
    if path.suffix.lower() not in (*_TEXT_WRITERS, ".xlsx"):
        raise InputError(
            f"{path}: its name does not tell a format that can be written.\n"
            f"End it with {', '.join(_TEXT_WRITERS)} or .xlsx."
        )
    if path.is_dir():
        raise InputError(f"{path}: this is a folder.\nName a file to write.")
    check_writable(path)


def unused_name(name: str, header: Sequence[Any]) -> str:
    """For a column that we add. The input keeps its own of that name."""
    taken = {str(column).strip().lower() for column in header}
    while name in taken:
        name = f"predicted_{name}"
    return name


def _write_delimited(
    file: IO[str], header: Sequence[str], rows: Rows, separator: str = ","
) -> None:
    writer = csv.writer(_UnixLines(file), delimiter=separator)
    writer.writerows(map(_inert, row) for row in chain([header], rows))


class _UnixLines:
    """Ends lines with LF. Told to do so itself, `csv` would leave a CR inside a text unquoted."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, line: str) -> None:
        self._file.write(line[:-2] + "\n")


def _inert(cell: Any) -> Any:
    """The cell, with an apostrophe before a text that a spreadsheet would run as a formula."""
    if isinstance(cell, str):
        is_formula = cell.startswith(_FORMULA_STARTS) and not _NEGATIVE_NUMBER.fullmatch(cell)
        return "'" + cell if is_formula else cell
    return _to_json(cell) if isinstance(cell, list | dict) else cell


def _write_json_lines(file: IO[str], header: Sequence[str], rows: Rows) -> None:
    file.writelines(record + "\n" for record in _json_records(header, rows))


def _write_json(file: IO[str], header: Sequence[str], rows: Rows) -> None:
    file.write("[")
    for number, record in enumerate(_json_records(header, rows)):
        file.write((",\n" if number else "\n") + record)
    file.write("\n]\n")


def _json_records(header: Sequence[str], rows: Rows) -> Iterator[str]:
    keys: list[str] = []
    for name in header:  # an object can't hold one key twice
        numbered = (f"{name}_{number}" for number in range(2, len(header) + 2))
        keys.append(
            next(k for k in numbered if k not in (*keys, *header)) if name in keys else name
        )
    for row in rows:
        yield _to_json(dict(zip(keys, map(_plain, row), strict=True)))


def _plain(cell: Any) -> Any:
    """Python's own value for NumPy's, and None for a number that JSON and Excel can't hold."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    return None if isinstance(cell, float) and not math.isfinite(cell) else cell


def _write_workbook(draft: Path, header: Sequence[str], rows: Rows, path: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": draft.parent}
    try:
        with xlsxwriter.Workbook(draft, options) as workbook:
            sheet = workbook.add_worksheet()
            for row, cells in enumerate(chain([header], rows)):
                for column, cell in enumerate(cells):
                    if _write_cell(sheet, row, column, _plain(cell)):
                        raise InputError(
                            f"{path}, row {row + 1}: it does not fit a workbook, which holds "
                            f"{_EXCEL_LIMITS}.\nWrite .csv or .jsonl."
                        )
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError, which `replacing` explains


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> int:
    """Write by type, since `sheet.write` turns texts into formulas and links. 0 is success."""
    if cell is None:
        return 0
    if isinstance(cell, bool):
        return sheet.write_boolean(row, column, cell)
    if isinstance(cell, float) or _PLAIN_NUMBER.fullmatch(str(cell)):  # but not "007" or "1.10"
        return sheet.write_number(row, column, float(cell))
    text = _to_json(cell) if isinstance(cell, list | dict) else str(cell)
    return sheet.write_string(row, column, text)


_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode
_TEXT_WRITERS: dict[str, Callable[[IO[str], Sequence[str], Rows], None]] = {
    ".csv": _write_delimited,
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".json": _write_json,
}
