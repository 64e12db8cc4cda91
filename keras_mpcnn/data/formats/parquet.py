"""Parquet, a batch of rows at a time, from one file or from a folder of them."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from keras_mpcnn.data.cells import listed
from keras_mpcnn.data.table import Row, Source, Table, counted, peek

_SPLIT = re.compile(r"(?<![a-z])(train|dev|validation|test)(?![a-z])")


def parquet_files(folder: Path) -> list[Path]:
    """The files in and under a folder, from it. Spark marks its scratch files with . or _."""
    found = sorted(file.relative_to(folder) for file in folder.rglob("*.parquet") if file.is_file())
    return [file for file in found if not any(part[0] in "._" for part in file.parts)]


def parquet_table(path: Path, source: Source) -> Table:
    source.unit = "row"
    files = parquet_files(path) if path.is_dir() else [Path()]
    if len(splits := sorted(set(_SPLIT.findall(" ".join(map(str, files)))))) > 1:
        raise source.error(
            f"this folder holds the splits {listed(splits)}, which must not be mixed.\n"
            "Pass one split's file, or give each split a folder of its own."
        )
    if path.is_dir():
        source.notes.append(counted(len(files), "Parquet file"))
    header: list[str] = []  # the first file fills it in
    _, rows = peek(_rows(path, files, header, source))
    return Table(source, header, rows)


def _rows(path: Path, files: list[Path], header: list[str], source: Source) -> Iterator[Row]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise source.error(
            "reading Parquet needs pyarrow.\nInstall it with: pip install pyarrow"
        ) from None
    numbers = count(1)
    for name in files:
        # A partitioned table keeps a column in its folders' names, as in "label=1".
        keys = {
            key: unquote(value) for key, value in re.findall(r"([^/]+?)=([^/]*)/", name.as_posix())
        }
        try:
            with parquet.ParquetFile(path / name, buffer_size=1 << 20, pre_buffer=False) as file:
                stored = file.schema_arrow.names
                own = [*stored, *(key for key in keys if key not in stored)]
                header[:] = header or own
                if own != header:
                    raise source.error(
                        f"{name} has the columns {listed(own)}, and {files[0]} has "
                        f"{listed(header)}.\nPass one file, or give each table a folder."
                    )
                batches = file.iter_batches(batch_size=4096, use_threads=False)
                for row, cells in arrow_rows(batches, file.schema_arrow, numbers, source):
                    yield row, [*cells, *map(keys.get, header[len(cells) :])]
        except (ArrowException, OSError, UnicodeError) as error:
            problem = f"{name if name.name else 'this Parquet file'} is damaged ({error})"
            raise source.error(f"{problem}.\nGet a whole copy.") from error


def arrow_rows(
    batches: Iterable[Any], schema: Any, numbers: Iterator[int], source: Source
) -> Iterator[Row]:
    """The rows of Arrow's record batches, with each class as its name."""
    classes = _class_names(schema)
    source.class_columns.update(classes)
    for batch in batches:
        try:
            columns = [
                map(classes[name].get, cells) if name in classes else cells
                for name, cells in zip(schema.names, map(_cells, batch.columns), strict=True)
            ]
        except OverflowError:
            if len(batch) > 1:
                halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
                yield from arrow_rows(halves, schema, numbers, source)
            else:
                source.reject(next(numbers), "it has a date or time outside the years 1 to 9999")
        else:
            yield from ((next(numbers), list(cells)) for cells in zip(*columns, strict=True))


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
