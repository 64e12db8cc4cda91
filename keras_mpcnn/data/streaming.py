"""Reading pairs a row at a time, so that a file of any size can be scored."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from keras_mpcnn.data.columns import choose_columns
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.named_columns import describe
from keras_mpcnn.data.options import DETECT, ReadOptions
from keras_mpcnn.data.reading import read_split, split_readers
from keras_mpcnn.data.rows import checked_rows
from keras_mpcnn.data.table import Table


class PairStream:
    """Gives `(cells, text_a, text_b)` for each row, once. `cells` is as long as `header`.

    It gives at least one row: if every row is skipped as bad, it raises `InputError`.
    """

    def __init__(self, table: Table, options: ReadOptions) -> None:
        chosen = choose_columns(table, options, labelled=False)
        self.header, self.source = table.header, table.source
        self.columns = chosen.named(table.header)
        if table.source.doubts or not (table.is_in_order and table.source.is_in_memory):
            table.source.announce(describe(self.columns))
        self._rows = self._at_least_one(checked_rows(table, chosen))

    def __iter__(self) -> Iterator[tuple[list[Any], str, str]]:
        return self._rows

    def _at_least_one(
        self, rows: Iterator[tuple[int, list[Any], str, str]]
    ) -> Iterator[tuple[list[Any], str, str]]:
        is_empty = True
        for _, cells, a, b in rows:
            is_empty = False
            yield cells, a, b
        if is_empty:
            raise self.source.no_rows()


@contextmanager
def stream_pairs(data: Any, options: ReadOptions = DETECT) -> Iterator[PairStream]:
    """Open any data, or its test split if it has splits. Labels are not looked at."""
    if split_readers(data):
        data, options = read_split(data, "test", options), DETECT
    with open_table(data, options) as table:
        yield PairStream(table, options)
        table.source.warn()
