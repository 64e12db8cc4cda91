"""One module to a format. Each gives a `Table`, and `open_table` picks the one that fits."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keras_mpcnn.data.files import TextFile, as_path, opened
from keras_mpcnn.data.formats.castor import castor_table
from keras_mpcnn.data.formats.delimited import delimited_table, is_delimited
from keras_mpcnn.data.formats.json_records import is_json, json_table
from keras_mpcnn.data.formats.lines import is_plain, lines_table
from keras_mpcnn.data.formats.objects import object_table
from keras_mpcnn.data.formats.parquet import parquet_table
from keras_mpcnn.data.formats.workbook import workbook_table
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Source, Table

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods; xls


@contextmanager
def open_table(data: Any, options: ReadOptions, may_be_lines: bool = False) -> Iterator[Table]:
    """The table in a file, a Castor folder or a Python object. A file is told by its content."""
    if (path := as_path(data)) is None:
        yield object_table(data, options)
        return
    source = Source(str(path), options.skip_bad_rows)
    if path.is_dir():
        yield castor_table(path, source)
        return
    with opened(path, source) as (file, signature):
        if signature.startswith(_PARQUET):
            yield parquet_table(file, source)
        elif signature.startswith(_WORKBOOKS):
            yield workbook_table(file, source, options)
        elif is_json(text := TextFile(file, source)):
            yield json_table(text, options)
        elif may_be_lines and is_plain(path) and not is_delimited(text):
            yield lines_table(text)
        else:
            yield delimited_table(text, options)
