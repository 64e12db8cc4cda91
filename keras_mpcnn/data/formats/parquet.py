"""Parquet, a batch of rows at a time."""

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
            yield file.schema_arrow.names
            for batch in file.iter_batches(batch_size=4096, use_threads=False):
                columns = (column.to_pylist() for column in batch.columns)
                yield from map(list, zip(*columns, strict=True))
    except (ArrowException, OSError, UnicodeError) as error:
        raise source.error(f"this Parquet file is damaged ({error}).\nGet a whole copy.") from error
