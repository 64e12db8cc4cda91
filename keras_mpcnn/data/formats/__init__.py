"""One module to a format. Each gives a `Table`, and `open_table` picks the one that fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keras_mpcnn.data.files import TextFile, as_path, opened
from keras_mpcnn.data.formats.castor import castor_table, is_castor
from keras_mpcnn.data.formats.delimited import (
    delimited_table,
    has_columns,
    is_fenced,
    lines_table,
    plain_suffix,
)
from keras_mpcnn.data.formats.json_records import is_json, json_table
from keras_mpcnn.data.formats.objects import object_table
from keras_mpcnn.data.formats.parquet import parquet_files, parquet_table
from keras_mpcnn.data.formats.workbook import workbook_table
from keras_mpcnn.data.options import Expected, ReadOptions
from keras_mpcnn.data.table import Source, Table

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


@contextmanager
def open_table(data: Any, options: ReadOptions, expects: Expected = "pairs") -> Iterator[Table]:
    """Open a file, a folder or a Python object. A file's content tells its format."""
    if (path := as_path(data)) is None:
        name = f"the {type(data).__name__}"
        source = Source(name, options.skip_bad_rows, unit="row", is_in_memory=True)
        yield object_table(data, options, source, expects)
        return
    source = Source(str(path), options.skip_bad_rows)
    if path.is_dir():
        is_parquet = not is_castor(path) and parquet_files(path)
        yield (parquet_table if is_parquet else castor_table)(path, source)
        return
    with opened(path, source) as (file, signature):
        if signature.startswith(_PARQUET):
            yield parquet_table(file, source)
        elif signature.startswith(_WORKBOOKS):
            yield workbook_table(file, source, options)
        else:
            yield _text_table(TextFile(file, source), plain_suffix(path), options, expects)


def _text_table(
    text: TextFile, suffix: str | None, options: ReadOptions, expects: Expected
) -> Table:
    may_be_lines = suffix is not None and expects != "pairs"
    if is_json(text, must_parse=may_be_lines):
        return json_table(text, options)
    may_be_lines = may_be_lines and not is_fenced(text)
    if expects == "pairs" or has_columns(text, options, may_be_lines, expects):
        return delimited_table(text, options)
    if may_be_lines and (lines := lines_table(text, options, is_txt=suffix == ".txt")):
        return lines
    return delimited_table(text, options, is_one_column=True)
