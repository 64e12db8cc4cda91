"""What is passed to be scored: one text, many texts, or pairs, which can be read as a stream.

Every method of `Matcher` reads its texts through these functions or through `read_texts`, so they
all accept and refuse the same things. Data in memory gives one result for each of its items.
"""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from keras_mpcnn.data.cells import as_text, is_missing
from keras_mpcnn.data.columns import choose_columns
from keras_mpcnn.data.files import as_path
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.formats.objects import as_items, is_single_value
from keras_mpcnn.data.options import DETECT, ReadOptions, TextColumn, describe
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.reading import read_split, split_readers
from keras_mpcnn.data.rows import MAX_TEXT_CHARACTERS, checked_rows, text_fault
from keras_mpcnn.data.table import NoRowsError, Table
from keras_mpcnn.data.texts import Texts, read_texts
from keras_mpcnn.errors import InputError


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
        self._rows = checked_rows(table, chosen)

    def __iter__(self) -> Iterator[tuple[list[Any], str, str]]:
        is_empty = True
        for _, cells, a, b in self._rows:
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


def read_rows_to_score(
    pairs: Any, options: ReadOptions, keep_cells: bool = True
) -> tuple[Pairs, Texts]:
    """The texts of the pairs, and a table that has each one's cells if they are kept."""
    try:
        with stream_pairs(pairs, options) as stream:
            rows = [(cells if keep_cells else None, a, b) for cells, a, b in stream]
            if stream.source.is_in_memory:
                rows = stream.source.with_placeholders(rows, ([None] * len(stream.header), "", ""))
    except NoRowsError:
        if as_path(pairs) is not None:
            raise
        return Pairs([], []), Texts([], header=("text_a", "text_b"))
    cells, text_a, text_b = map(list, zip(*rows, strict=True))
    texts = Pairs(text_a, text_b, source=stream.source.name, columns=stream.columns)
    return texts, Texts(text_a, header=stream.header, cells=cells)


def read_one_text(text: Any, name: str) -> str:
    """Read a single text, such as a query. `name` is the argument's name, for an error."""
    text = text.item() if isinstance(text, np.generic) else text
    if fault := "is missing" if is_missing(text) else text_fault(text):
        raise InputError(f"{name} {fault}.\nPass one text, as a string.")
    return as_text(text)


def read_many_texts(
    texts: Any,
    name: str,
    *,
    keep_cells: bool = False,
    remembered: str | Sequence[str] | None = None,
    **column: Unpack[TextColumn],
) -> Texts:
    """Read texts as `read_texts` does, but refuse a string, which here is likelier one text."""
    if isinstance(texts, str):
        raise InputError(f"{name} is one string.\nPass a list of texts, or a Path to a file.")
    return read_texts(texts, keep_cells=keep_cells, remembered=remembered, name=name, **column)


def read_pairs_to_score(pairs: Any, options: ReadOptions = DETECT) -> Pairs:
    """Read the texts of anything that `read_pairs` takes. Labels are not looked at."""
    if isinstance(pairs, np.ndarray) and not pairs.dtype.names:
        pairs = pairs.tolist()
    elif isinstance(pairs, Iterator) and not hasattr(pairs, "read"):
        pairs = list(pairs)
    if _is_two_texts(pairs):
        raise InputError("This is one pair, not a list of pairs.\nPass [(text_a, text_b)].")
    if options.text_a is None and options.text_b is None:
        if isinstance(pairs, Pairs):
            return pairs
        if _is_plain_pairs(pairs):
            return Pairs([pair[0] for pair in pairs], [pair[1] for pair in pairs])
    return read_rows_to_score(pairs, options, keep_cells=False)[0]


def _is_plain_pairs(pairs: Any) -> bool:
    """Such pairs need no reader. A tuple of two lists does, since it may be (list_a, list_b)."""
    if type(pairs) is tuple and len(pairs) == 2 and type(pairs[0]) is list:
        return False
    return isinstance(pairs, list | tuple) and all(map(_is_two_texts, pairs))


def _is_two_texts(pair: Any) -> bool:
    # Not a named tuple, whose fields may say that the texts are in the other order.
    is_pair = type(pair) in (list, tuple) and len(pair) == 2
    return is_pair and all(isinstance(t, str) and len(t) <= MAX_TEXT_CHARACTERS for t in pair)


def as_labels(data: Any) -> list[Any] | None:
    """The values of a list, an array or a Series of single values. None for anything else."""
    if getattr(data, "shape", ())[1:] == (1,):
        data = np.ravel(data)
    items = as_items(data) if isinstance(data, Sized) else None
    return items if items and all(map(is_single_value, items)) else None


def with_labels(data: Any, labels: list[Any], options: ReadOptions) -> Pairs | dict[str, list[Any]]:
    """Pairs, or single texts with their intents, from scikit-learn's `X` and `y`."""
    texts = as_labels(data)
    rows = read_pairs_to_score(data, options) if texts is None else texts
    if len(rows) != len(labels):
        raise InputError(
            f"The data has {len(rows):,} rows, and the second argument {len(labels):,} values.\n"
            "Give one label for each row there, or a dev set of labelled pairs."
        )
    return (
        replace(rows, labels=labels)
        if isinstance(rows, Pairs)
        else {"text": rows, "intent": labels}
    )
