"""Arguments and output that several commands share."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from keras_mpcnn.config import DEFAULT_VECTORS, Config
from keras_mpcnn.data.options import PairColumns, TextColumn
from keras_mpcnn.errors import InputError
from keras_mpcnn.presets import PRESETS

Commands = Any  # what add_subparsers gives, whose type is private
DATA_HELP = "a file, a Castor folder, - for standard input, or a benchmark's name such as sick"
TEXTS_HELP = "a .txt with one text to a line, or a table"

_JOINED = "several, such as title,maker, are joined"


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], json: bool = True
) -> argparse.ArgumentParser:
    """The docstring of `run` is the command's help."""
    parser = commands.add_parser(
        name, help=run.__doc__, description=run.__doc__, allow_abbrev=False
    )
    parser.set_defaults(run=run)
    if json:
        parser.add_argument("--json", action="store_true", help="print one JSON value")
    parser.add_argument(
        "--threads", type=int, metavar="N", help="how many to compute on (default: one a core)"
    )
    return parser


def add_model_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], json: bool = True
) -> argparse.ArgumentParser:
    """As `add_command`, for one whose first argument is a saved model."""
    parser = add_command(commands, name, run, json)
    parser.add_argument("model", metavar="MODEL", type=user_path, help="a model folder")
    return parser


def add_training_data(parser: argparse.ArgumentParser) -> None:
    """The data, and the options that decide how it is understood."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_splits(parser)
    parser.add_argument(
        "--task",
        choices=["similarity", "ranking", "classification"],
        help="what the labels mean (default: detected)",
    )
    add_model_choice(parser)
    parser.add_argument(
        "--vocab-size", type=int, metavar="N", help="the training tokens, and the commonest up to N"
    )
    add_settings(parser)
    add_columns(parser)


def add_model_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--preset", default="default", choices=PRESETS, help="the model and its recipe"
    )
    parser.add_argument(
        "--vectors",
        default=DEFAULT_VECTORS,
        help="a hub model's name or folder, a GloVe, word2vec or fastText file, glove, or random",
    )


def add_splits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dev", metavar="DATA", help="pairs to choose the epoch on (default: held out)"
    )
    parser.add_argument("--test", metavar="DATA", help="pairs to score once, at the end")


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="OPTION=VALUE",
        help="any option in docs/options.md",
    )


def chosen_options(arguments: argparse.Namespace) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for setting in arguments.set:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(
                f"--set {setting}: it has no value.\nWrite it as in --set dropout=0.5."
            )
        options[name.strip().replace("-", "_")] = value
    flags = {
        name: getattr(arguments, name, None) for name in ("task", "vocab_size", "epochs", "seed")
    }
    options |= {name: value for name, value in flags.items() if value is not None}
    Config().with_options(options)  # a mistyped option fails before any work
    return options


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def show(arguments: argparse.Namespace, value: Any, text: str) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False) if arguments.json else text)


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
