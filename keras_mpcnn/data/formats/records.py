"""Rows that come as dicts or lists, from JSON or from a program."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from statistics import mode
from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import is_missing, quoted
from keras_mpcnn.data.table import Row, Source, Table, numbered_header, peek

Record = tuple[int, Any]


def record_table(records: Iterable[Record], source: Source) -> Table:
    """Dicts name their columns. Lists are (text_a, text_b, label, group), as far as they go."""
    sample, records = peek(records)
    if not sample:
        raise source.no_rows()
    first = [record for _, record in sample]
    if dicts := [record for record in first if isinstance(record, Mapping)]:
        keys = list(dict.fromkeys(key for record in dicts for key in record))
        return Table(source, list(map(str, keys)), _dict_rows(records, keys, source))
    top = list(map(_as_cells, first))
    width = mode(map(len, top))
    rows = _list_rows(records, width, source)
    fields: list[str] = list(getattr(first[0], "_fields", ()))
    if len(fields) == width and fields[0] == "Index":  # from DataFrame.itertuples()
        return Table(source, fields[1:], ((row, cells[1:]) for row, cells in rows))
    header = fields if len(fields) == width else numbered_header(width)
    is_named = type(first[0]).__name__ == "Pandas" or (fields and any(map(names.is_id, fields)))
    is_in_order = 2 <= width <= 4 and not is_named and _starts_with_texts(top)
    return Table(source, header, rows, is_in_order=is_in_order)


def _starts_with_texts(top: list[list[Any]]) -> bool:
    """False if the first or the second column holds only numbers, such as row numbers."""
    columns = (
        [row[at] for row in top if at < len(row) and not is_missing(row[at])] for at in (0, 1)
    )
    return not any(cells and all(isinstance(cell, Number) for cell in cells) for cells in columns)


def _dict_rows(records: Iterable[Record], keys: list[Any], source: Source) -> Iterator[Row]:
    known = set(keys)
    for row, record in records:
        if not isinstance(record, dict | Mapping):  # dict first, for speed
            source.reject(row, f"{quoted(record)} has no named fields, and other rows have")
            continue
        if not known.issuperset(record):
            source.notice(row, "fields that the first rows don't have are left out")
        yield row, list(map(record.get, keys))


def _list_rows(records: Iterable[Record], width: int, source: Source) -> Iterator[Row]:
    for row, record in records:
        if len(cells := _as_cells(record)) > width:
            source.reject(row, f"it has too many fields: {len(cells)}, where {width} are expected")
        else:
            yield row, cells


def _as_cells(record: Any) -> list[Any]:
    if isinstance(record, str | bytes) or not isinstance(record, Iterable):
        return [record]
    return [cell.tolist() if hasattr(cell, "tolist") else cell for cell in record]
