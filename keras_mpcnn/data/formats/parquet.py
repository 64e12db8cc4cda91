"""Parquet, a batch of rows at a time."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from keras_mpcnn.data.table import Source, Table


def parquet_table(path: Path, source: Source) -> Table:
    source.unit = "row"
    rows = _header_then_rows(path, source)
    return Table(source, next(rows), enumerate(rows, 1))


def _header_then_rows(path: Path, source: Source) -> Iterator[list[Any]]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise source.error(
            "reading Parquet needs pyarrow.\nInstall it with: pip install pyarrow"
        ) from None
    try:
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            header, classes = file.schema_arrow.names, _class_names(file.schema_arrow)
            source.class_columns.update(classes)
            yield header
            for batch in file.iter_batches(batch_size=4096, use_threads=False):
                columns = (
                    map(classes[name].get, cells) if name in classes else cells
                    for name, cells in zip(header, map(_cells, batch.columns), strict=True)
                )
                yield from map(list, zip(*columns, strict=True))
    except (ArrowException, OSError, UnicodeError) as error:
        raise source.error(f"this Parquet file is damaged ({error}).\nGet a whole copy.") from error


def _class_names(schema: Any) -> dict[str, dict[int, str]]:
    """The names of the classes in each ClassLabel column, where Hugging Face saved the file."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {
            column: dict(enumerate(feature["names"]))
            for column, feature in features.items()
            if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
        }
    except (AttributeError, KeyError, TypeError, ValueError):  # it was saved by something else
        return {}


def _cells(column: Any) -> list[Any]:
    """A column's values. pyarrow converts nanoseconds only with pandas, so they are cast first."""
    import pyarrow

    if (plain := _in_microseconds(column.type)) != column.type:
        try:
            column = column.cast(plain)
        except pyarrow.ArrowInvalid:  # some of the nanoseconds are not zero
            is_nested = pyarrow.types.is_nested(plain) or pyarrow.types.is_duration(plain)
            column = column.cast(plain, safe=False) if is_nested else column.cast(pyarrow.string())
    return column.to_pylist()


def _in_microseconds(kind: Any) -> Any:
    import pyarrow
    from pyarrow import types

    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_in_microseconds(field.type)) for field in kind])
    if types.is_list(kind):
        return pyarrow.list_(kind.value_field.with_type(_in_microseconds(kind.value_type)))
    if getattr(kind, "unit", None) != "ns":
        return kind
    if types.is_timestamp(kind):
        return pyarrow.timestamp("us", kind.tz)
    return pyarrow.duration("us") if types.is_duration(kind) else pyarrow.time64("us")
