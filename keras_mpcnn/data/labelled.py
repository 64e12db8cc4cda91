"""Reading data to evaluate on: labelled pairs, or single texts with their cluster or intent."""

from dataclasses import replace
from typing import Any

from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.reading import read_pairs_or_texts, read_split, split_readers
from keras_mpcnn.data.single_columns import single_text_columns
from keras_mpcnn.data.splits import Split
from keras_mpcnn.data.texts import Texts, to_texts
from keras_mpcnn.errors import argument


def read_labelled(data: Any, split: Split, options: ReadOptions) -> Pairs | Texts:
    """Read pairs or, where each row holds one text and its cluster, those texts."""
    if split_readers(data):
        return read_split(data, split, options)
    return read_pairs_or_texts(data, options, needs_clusters=True)


def read_clustered_texts(data: Any, options: ReadOptions) -> Texts:
    """Read a table that must hold single texts with their clusters."""
    with open_table(data, options) as table:
        if table.is_in_order and len(table.header) == 2 and not options.columns:
            return to_texts(table, (0,), 1)
        columns = single_text_columns(table, replace(options, text=options.text_a or options.text))
        if columns is None or columns[1] is None:
            raise table.source.error(
                f"with {argument('examples')}, each row must have one text and its intent or "
                f"cluster.\nName those columns with {argument('text')} and {argument('label')}."
            )
        return to_texts(table, *columns)
