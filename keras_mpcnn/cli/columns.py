"""The flags that say how a table is read."""

import argparse
from typing import Any, cast

from keras_mpcnn.data.options import PairColumns, TextColumn

_JOINED = "several, such as title,maker, are joined"


def add_columns(parser: argparse.ArgumentParser) -> None:
    """Add the flags for a table of pairs. `pair_columns` reads them."""
    group = parser.add_argument_group(
        "columns", "each a name or a number from 1; detected if left out"
    )
    group.add_argument("--text-a", metavar="COLUMNS", help=f"the first text or query; {_JOINED}")
    group.add_argument("--text-b", metavar="COLUMNS", help="the second text, or the candidate")
    group.add_argument(
        "--text",
        metavar="COLUMNS",
        help="a row's only text; or both texts, as title finds left_title and right_title",
    )
    group.add_argument("--label", metavar="COLUMN", help="a grade or a class")
    group.add_argument(
        "--group", metavar="COLUMN", help="rows that belong together, as by a question's id"
    )
    add_row_flags(group)


def add_text_column(parser: argparse.ArgumentParser, of: str) -> None:
    """Add the flags for a table of single texts. `text_column` reads them."""
    parser.add_argument("--text", metavar="COLUMNS", help=f"the column of {of}; {_JOINED}")
    add_row_flags(parser)


def add_row_flags(parser: Any) -> None:
    """Add the flags that every command that reads a table has."""
    parser.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row names the columns (default: detected)",
    )
    parser.add_argument(
        "--skip-bad-rows", action="store_true", help="count and skip rows that can't be read"
    )


def pair_columns(arguments: argparse.Namespace) -> PairColumns:
    """The flags of `add_columns`, as keyword arguments for the Python API."""
    given = {name: getattr(arguments, name) for name in PairColumns.__annotations__}
    return cast(PairColumns, given)


def text_column(arguments: argparse.Namespace) -> TextColumn:
    """The flags of `add_text_column`, as keyword arguments for the Python API."""
    return cast(TextColumn, {name: getattr(arguments, name) for name in TextColumn.__annotations__})
