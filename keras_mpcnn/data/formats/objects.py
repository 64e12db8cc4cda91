"""Tables in memory, also parsed JSON. Libraries are known by their methods, and never imported."""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import count
from numbers import Number
from statistics import mode
from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import as_number, is_missing, quoted
from keras_mpcnn.data.formats.parquet import arrow_rows
from keras_mpcnn.data.options import ROLES, Expected, ReadOptions
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.table import Row, Source, Table, numbered_header, peek

_ADVICE = {
    "pairs": "Pass a path, a DataFrame, a Dataset or a list of (text_a, text_b, label).",
    "texts": "Pass a list of texts, a table or a path.",
}
_AS_ROWS = "list(zip(texts_a, texts_b))"

Record = tuple[int, Any]


def object_table(data: Any, options: ReadOptions, source: Source, expects: Expected) -> Table:
    """The table in a DataFrame, a Dataset, a dict, `Pairs`, or any collection of rows."""
    if isinstance(data, Pairs):
        source.name = data.source
        columns = zip(ROLES, (data.text_a, data.text_b, data.labels, data.groups), strict=True)
        return _column_table({role: cells for role, cells in columns if cells is not None}, source)
    if hasattr(data, "itertuples"):  # pandas
        cells = data.astype(object).where(data.notna(), None).to_numpy().tolist()
        return Table(source, list(map(str, data.columns)), enumerate(cells, 1))
    if hasattr(data, "iter_rows"):  # Polars
        return Table(source, data.columns, enumerate(map(list, data.iter_rows()), 1))
    if hasattr(data, "to_pydict"):  # Arrow
        return Table(source, data.schema.names, arrow_rows([data], data.schema, count(1), source))
    if fields := _array_fields(data):
        return _column_table({name: data[name] for name in fields}, source)
    if _is_dataset(data):
        return record_table(enumerate(_dataset_records(data, source), 1), source)
    if isinstance(data, Mapping):
        return _dict_table(data, options, source, expects)
    if not _is_collection(data):
        advice = _ADVICE.get(expects, _ADVICE["pairs"])
        raise source.error(f"this is not data that can be read.\n{advice}")
    if isinstance(data, list | tuple) and _holds_columns(data, options, source):
        return _column_table(dict(zip(ROLES, data, strict=False)), source, is_in_order=True)
    return record_table(enumerate(_as_list(data) if hasattr(data, "ndim") else data, 1), source)


def as_items(data: Any) -> list[Any] | None:
    """The items of a list, Series, array, set or generator. None for a table or a single value."""
    is_table = isinstance(data, Mapping) or _is_dataset(data) or _array_fields(data)
    if is_table or any(hasattr(data, name) for name in ("itertuples", "iter_rows", "to_pydict")):
        return None
    if not _is_collection(data):
        return None
    items = _as_list(data)
    if set(map(type, items)) <= {str}:
        return items
    return [item.tolist() if getattr(item, "ndim", None) == 0 else item for item in items]


def is_single_value(item: Any) -> bool:
    """Whether an item is one cell, and not a row of cells."""
    return isinstance(item, str | bytes) or not isinstance(item, Iterable)


def _is_collection(data: Any) -> bool:
    return not (is_single_value(data) or hasattr(data, "read") or getattr(data, "ndim", 1) == 0)


def _is_dataset(data: Any) -> bool:
    return hasattr(data, "features") and hasattr(data, "with_format")


def _array_fields(data: Any) -> tuple[str, ...] | None:
    return getattr(getattr(data, "dtype", None), "names", None)


def _as_list(column: Any) -> list[Any]:
    for method in ("tolist", "to_pylist"):
        if hasattr(column, method):
            return getattr(column, method)()
    return list(column)


def _holds_columns(data: list[Any] | tuple[Any, ...], options: ReadOptions, source: Source) -> bool:
    """Whether this is (list_a, list_b), perhaps with labels and groups, and not a list of rows."""
    if not 2 <= len(data) <= len(ROLES) or not all(map(_is_column, data)):
        return False
    if any(hasattr(part, "_fields") for part in data) or options.columns:
        return False
    if all(hasattr(part, "to_frame") for part in data):  # Series
        return True
    first, second = _as_list(data[0]), _as_list(data[1])
    if isinstance(data, tuple) and not isinstance(data[0], tuple):
        if len(data) == len(first) == len(second) == 2 and isinstance(data[0], list):
            source.doubts.append(
                "two lists of two texts are read as (texts_a, texts_b). "
                "If each list is a pair, pass them in a list."
            )
        return len(data) == 2 or len(first) > len(ROLES)
    is_all_text = len(data) == 2 and all(isinstance(cell, str) for cell in (*first, *second))
    if is_all_text and len(first) > 2 and not _has_labels(data[0], first, second):
        raise source.error(
            f"its two items could be two rows, or two columns of {len(first):,} texts.\n"
            f"For columns, pass {_AS_ROWS}. For rows, pass only the texts of each."
        )
    return False


def _is_column(value: Any) -> bool:
    return (
        _is_collection(value) and hasattr(value, "__len__") and not isinstance(value, Mapping | Set)
    )


def _has_labels(original: Any, *rows: list[str]) -> bool:
    """Whether rows of strings look like (text_a, text_b, label), or have an id or a number."""
    if any(
        all(as_number(cell) is not None for cell in cells) for cells in zip(*rows, strict=False)
    ):
        return True
    if any(not 3 <= len(row) <= len(ROLES) or len(row[2].split()) > 2 for row in rows):
        return False
    return isinstance(original, tuple) or any(" " in row[0] + row[1] for row in rows)


def _dict_table(
    data: Mapping[Any, Any], options: ReadOptions, source: Source, expects: Expected
) -> Table:
    """A dict of columns, or one from ids to rows. Its keys are never taken for texts."""
    values = list(data.values())
    if not values:
        raise source.no_rows()
    if all(map(_is_dataset, values)):
        raise source.error(f"it holds several tables: {', '.join(data)}.\nPass one of them.")
    if all(isinstance(value, Mapping) for value in values):
        if _is_keyed_by_column(list(data), list(values[0]), options):
            return _column_table({k: list(map(data[k].get, values[0])) for k in data}, source)
        return record_table(enumerate(({"key": k, **data[k]} for k in data), 1), source)
    if expects == "texts" and all(map(is_single_value, values)):
        return _column_table({"key": list(data), "text": values}, source)
    are_named = options.columns or any(names.is_known(str(key)) for key in data)
    if not are_named and all(type(value) is tuple and len(value) == 2 for value in values):
        raise source.error(
            "its values could be pairs, or columns.\n"
            "For pairs, pass its values(). For columns, make each a list."
        )
    return _column_table(data, source)


def _is_keyed_by_column(outer: list[Any], inner: list[Any], options: ReadOptions) -> bool:
    """Whether a dict of dicts is {column: {row: cell}}, as `DataFrame.to_dict()` gives."""

    def has_names(keys: list[Any]) -> bool:
        expected = options.expected_names
        return any(key in expected or names.is_known(key) for key in map(str, keys))

    if not all(isinstance(key, str) for key in inner):
        return True
    return not has_names(inner) and (has_names(outer) or len(outer) < len(inner))


def _column_table(columns: Mapping[Any, Any], source: Source, is_in_order: bool = False) -> Table:
    if not all(map(_is_column, columns.values())) or len(set(map(len, columns.values()))) > 1:
        raise source.error(
            "its values are not columns of one length.\nGive each a list with every row."
        )
    cells = zip(*map(_as_list, columns.values()), strict=True)
    rows: Iterable[Row] = enumerate(map(list, cells), 1)
    return Table(source, list(map(str, columns)), rows, is_in_order=is_in_order)


def _dataset_records(dataset: Any, source: Source) -> Iterator[dict[str, Any]]:
    """A Hugging Face Dataset's rows, with each ClassLabel's name. Its -1 means no label."""
    classes = {
        column: dict(enumerate(feature.names))
        for column, feature in (dataset.features or {}).items()
        if hasattr(feature, "int2str")
    }
    source.class_columns.update(classes)
    for batch in dataset.with_format(None).iter(batch_size=1000):
        for column, class_names in classes.items():
            batch[column] = list(map(class_names.get, batch[column]))
        for cells in zip(*batch.values(), strict=True):
            yield dict(zip(batch, cells, strict=True))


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
    if is_single_value(record):
        return [record]
    return [cell.tolist() if hasattr(cell, "tolist") else cell for cell in record]
