"""Pairs to be scored, read a row at a time and with their own cells kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

from keras_mpcnn.data.columns import choose_columns
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.options import DETECT, ReadOptions
from keras_mpcnn.data.reading import read_split, split_readers
from keras_mpcnn.data.rows import checked_rows
from keras_mpcnn.data.table import Table


class PairStream:
    """Gives `(cells, text_a, text_b)` for each row, once. `cells` is as long as `header`."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.header = table.header
        columns = choose_columns(table, options, labelled=False)
        table.source.announce(columns.describe(table.header))
        self._rows = checked_rows(table, columns)

    def __iter__(self) -> Iterator[tuple[list[Any], str, str]]:
        return map(itemgetter(1, 2, 3), self._rows)


@contextmanager
def stream_pairs(data: Any, options: ReadOptions = DETECT) -> Iterator[PairStream]:
    """The rows of any data, or of its test split if it has splits. Labels are not looked at."""
    if split_readers(data):
        data, options = read_split(data, "test", options), DETECT
    with open_table(data, options) as table:
        yield PairStream(table, options)
        table.source.warn()
