"""The flags that say how a table is read."""

import argparse
from typing import Any, cast

from keras_mpcnn.data import ReadOptions, Texts, read_texts
from keras_mpcnn.data.options import PairColumns


def add_columns(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "columns", "each a name or a number from 1; detected if left out"
    )
    group.add_argument("--text-a", metavar="COLUMN", help="the first text, or the query")
    group.add_argument("--text-b", metavar="COLUMN", help="the second text, or the candidate")
    group.add_argument("--label", metavar="COLUMN", help="a grade or a class")
    group.add_argument(
        "--group", metavar="COLUMN", help="rows that belong together, as by a question's id"
    )
    _add_skipping(group)


def add_text_column(parser: argparse.ArgumentParser, of: str) -> None:
    parser.add_argument("--text", metavar="COLUMN", help=f"the column of {of}, in a table")
    _add_skipping(parser)


def texts_of(file: str, arguments: argparse.Namespace, keep_cells: bool = False) -> Texts:
    skip = arguments.skip_bad_rows
    return read_texts(file, arguments.text, skip_bad_rows=skip, keep_cells=keep_cells)


def _add_skipping(parser: Any) -> None:
    parser.add_argument(
        "--skip-bad-rows", action="store_true", help="count and skip rows that can't be read"
    )


def pair_columns(arguments: argparse.Namespace) -> PairColumns:
    """The flags of `add_columns`, as keyword arguments for the Python API."""
    given = {name: getattr(arguments, name) for name in PairColumns.__annotations__}
    return cast(PairColumns, given)


def read_options(arguments: argparse.Namespace) -> ReadOptions:
    return ReadOptions(**pair_columns(arguments))
