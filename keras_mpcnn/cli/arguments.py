"""Arguments and output that several commands share."""

import argparse
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from keras_mpcnn.cli.columns import add_columns, pair_columns
from keras_mpcnn.config import DEFAULT_VECTORS, Config
from keras_mpcnn.data.cells import as_text
from keras_mpcnn.errors import InputError
from keras_mpcnn.presets import PRESETS

Commands = Any  # what add_subparsers gives, whose type is private
DATA_HELP = "a file, a Castor folder, - for standard input, or a benchmark's name such as sick"
TEXTS_HELP = "a .txt with one text to a line, or a table"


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


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=user_path, help="a model folder")


def add_page(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", required=True, metavar="PAGE.html", type=user_path, help="the page to write"
    )


def add_training_data(parser: argparse.ArgumentParser) -> None:
    """The data, and the options that decide how it is understood."""
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_splits(parser)
    parser.add_argument(
        "--task",
        choices=["similarity", "ranking", "classification"],
        help="what the labels mean (default: detected)",
    )
    parser.add_argument(
        "--preset", default="default", choices=PRESETS, help="the model and its recipe"
    )
    parser.add_argument(
        "--vectors",
        default=DEFAULT_VECTORS,
        help="a hub model's name or folder, a GloVe, word2vec or fastText file, glove, or random",
    )
    parser.add_argument(
        "--vocab-size", type=int, metavar="N", help="the training tokens, and the commonest up to N"
    )
    add_settings(parser)
    add_columns(parser)


def add_aids(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("with few labels, or none")
    group.add_argument(
        "--teacher", metavar="NAME", help="a model folder of ours, minilm, or a hub encoder"
    )
    group.add_argument("--unlabelled", metavar="FILE", help="more texts or pairs for the teacher")
    group.add_argument("--init", metavar="MODEL", type=user_path, help="a model to train further")


def training_inputs(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_training_data` and `add_aids` that name data, as keyword arguments."""
    names = ("dev", "test", "teacher", "unlabelled", "init")
    return {name: getattr(arguments, name) for name in names} | dict(pair_columns(arguments))


def add_splits(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--dev", metavar="DATA", help="pairs to choose the epoch on (default: held out)"
    )
    parser.add_argument("--test", metavar="DATA", help="pairs to score once, at the end")


def add_schedule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--epochs", type=int, metavar="N", help="run exactly N (default: until dev stops improving)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the random seed (default: 0)")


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


@contextmanager
def resumable(how: str) -> Iterator[None]:
    """Have Ctrl-C say how to go on."""
    try:
        yield
    except KeyboardInterrupt as interruption:
        interruption.add_note(how)
        raise


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def hits_text(hits: Sequence[Mapping[str, Any]]) -> str:
    """A line for each hit: its score, its position, its text and any other cells of its row."""

    def line(hit: Mapping[str, Any]) -> str:
        cells = (hit["text"], *hit.get("row", {}).values())
        on_one_line = (" ".join(as_text(cell).split()) for cell in cells)
        return "\t".join([f"{hit['score']:.4f}", str(hit["corpus_id"]), *on_one_line])

    return "\n".join(map(line, hits))


def show(arguments: argparse.Namespace, value: Any, text: str) -> None:
    print(json.dumps(value, ensure_ascii=False, allow_nan=False) if arguments.json else text)
