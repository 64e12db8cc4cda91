"""What the commands that take tables in and give tables out have in common."""

import argparse
from typing import Any

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import add_text_column, text_column, user_path
from keras_mpcnn.data import Texts, read_texts
from keras_mpcnn.data.options import remembered_text


def add_table_output(parser: argparse.ArgumentParser, required: bool = False) -> None:
    formats = "a .csv, .tsv, .jsonl, .json or .xlsx"
    parser.add_argument(
        "--out",
        required=required,
        metavar="FILE",
        type=user_path,
        help=formats if required else f"{formats} (default: standard output)",
    )


def add_two_tables(parser: argparse.ArgumentParser, left: str) -> None:
    """Add the flags that name the columns of a left and a right table."""
    for flag, table in (("--text-a", left), ("--text-b", "RIGHT")):
        parser.add_argument(
            flag,
            metavar="COLUMNS",
            help=f"the text of {table} (default: as in training, or all but ids)",
        )
    add_text_column(parser, "both tables")


def read_table(
    matcher: Matcher, file: str, role: str, arguments: argparse.Namespace, **own: Any
) -> Texts:
    """Read a table of single texts with all its cells. `own` replaces flags, such as `text`."""
    column: Any = text_column(arguments) | own
    remembered = remembered_text(matcher.columns, role)
    return read_texts(file, keep_cells=True, remembered=remembered, **column)
