"""The `mpcnn` command. Each module here adds one subcommand, and holds little but its arguments."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from keras_mpcnn._utils.messages import without_propagation
from keras_mpcnn.cli import (
    data,
    dedupe,
    demo,
    evaluate,
    explain,
    export,
    predict,
    rank,
    report,
    search,
    study,
    train,
    tune,
)
from keras_mpcnn.errors import InputError, command_line
from keras_mpcnn.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mpcnn",
        description="Turn a file of sentence pairs into a small, fast model. Try: mpcnn demo",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"keras-mpcnn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    using = (predict, rank, search, dedupe, export)
    for module in (demo, train, evaluate, *using, data, tune, study, explain, report):
        module.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    arguments = build_parser().parse_args(argv)
    try:
        with command_line(), without_propagation():
            arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interruption:
        print("\nInterrupted.", *getattr(interruption, "__notes__", ()), file=sys.stderr)
        return 130
    except BrokenPipeError:  # a reader such as `head` has seen enough
        _discard_output()
        return 141
    except OSError as error:
        _discard_output()
        print(
            f"Error: {error}.\nCheck the path, its permissions and the free space.", file=sys.stderr
        )
        return 2
    return 0


def _discard_output() -> None:
    """Or Python would try to flush it again as it exits, and fail aloud."""
    sys.stdout = io.StringIO()
