"""JSON Lines, read a line at a time, and whole JSON documents."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from keras_mpcnn.data.files import MAX_LINE_CHARACTERS, TextFile
from keras_mpcnn.data.formats.grid import grid_table
from keras_mpcnn.data.formats.objects import Record, record_table
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Source, Table, peek

MAX_JSON_DEPTH = 100
# A text in a CSV file may start with a bracket too, as in "[urgent] my order".
_START = re.compile(r'\s*(\{\s*["}]|\[\s*([\[{"]|\]\s*$))')
_ONE_VALUE_TO_A_LINE = re.compile(r"\s*[\[{].*[\]}]\s*[\r\n][\[{]")
_UNMISTAKABLE = re.compile(r'[\[\s]*\{\s*"[^"]*"\s*:|\[\s*[\r\n]|\[+\s*"[^"]*"\s*,\s*"')
_TOO_DEEP = f"it nests deeper than the limit of {MAX_JSON_DEPTH} levels"


def is_json(text: TextFile, must_parse: bool) -> bool:
    """Whether the file starts as JSON does. `must_parse` is for one that may be lines of text."""
    if text.source.name.endswith((".jsonl", ".json")):
        return True
    if not _START.match(text.read(1000)):
        return False
    start = text.read(MAX_LINE_CHARACTERS).lstrip() if must_parse else ""
    try:
        end = json.JSONDecoder().raw_decode(start)[1]
    except (ValueError, RecursionError):
        return not must_parse or bool(_UNMISTAKABLE.match(start))
    return start[end:].lstrip()[:1] in ("", "{", "[")


def json_table(text: TextFile, options: ReadOptions) -> Table:
    source, start = text.source, text.read(MAX_LINE_CHARACTERS)
    is_named_lines = source.name.endswith(".jsonl") and not start.lstrip().startswith("[")
    if is_named_lines or _ONE_VALUE_TO_A_LINE.match(start):
        sample, records = peek(_lines(text))
    else:
        sample, records = peek(enumerate(_records_in(_document(text), source), 1))
        source.unit = "record"
    if sample and isinstance(sample[0][1], list):
        grid = ((row, cells if isinstance(cells, list) else [cells]) for row, cells in records)
        return grid_table(grid, source, options)
    return record_table(records, source)


def _lines(text: TextFile) -> Iterator[Record]:
    for number, line in enumerate(text.lines(), 1):
        if line.isspace():
            continue
        try:
            record = _parse(line)
        except RecursionError:
            text.source.reject(number, _TOO_DEEP)
        except ValueError as error:
            text.source.reject(number, f"it is not complete JSON ({_cause(error)})")
        else:
            yield number, record


def _document(text: TextFile) -> Any:
    try:
        return _parse(text.read())
    except RecursionError:
        raise text.source.error(f"{_TOO_DEEP}.\nSave it as a list of flat records.") from None
    except ValueError as error:
        problem = f"it is not complete JSON ({_cause(error)}).\nFix it there, or export it again."
        raise text.source.error(problem, getattr(error, "lineno", None)) from None


def _records_in(document: Any, source: Source) -> list[Any]:
    """The rows of a list, of {"data": [...]}, of a single record, or of what pandas writes."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    tables = [key for key, rows in lists.items() if rows and _is_row(rows[0])]
    if len(tables) > 1:
        raise source.error(f"it holds several tables: {', '.join(tables)}.\nSave each in a file.")
    if tables == ["data"] and "columns" in lists:
        return [lists["columns"], *lists["data"]]
    if tables:
        return lists[tables[0]]
    if values and all(isinstance(value, dict) for value in values):
        if not all(map(str.isdecimal, values[0])):
            return values
        rows = dict.fromkeys(chain.from_iterable(values))
        return [{key: column.get(row) for key, column in document.items()} for row in rows]
    if len(lists) == len(values) and len(set(map(len, values))) <= 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _is_row(value: Any) -> bool:
    return isinstance(value, dict) or (isinstance(value, list) and len(value) > 1)


def _parse(text: str) -> Any:
    value = json.loads(text)
    if text.count("[") + text.count("{") > MAX_JSON_DEPTH and _is_too_deep(value):
        raise RecursionError  # as `json` does, at a depth that varies between versions of Python
    return value


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_JSON_DEPTH + 1):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for child in chain.from_iterable(children) if isinstance(child, dict | list)]
    return bool(level)


def _cause(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at').lower()} at column {error.colno}"
    return str(error)
