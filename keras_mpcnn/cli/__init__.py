"""The `mpcnn` command. Each subcommand holds little but its arguments, and a call of the API."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from keras_mpcnn._utils.messages import without_propagation
from keras_mpcnn._utils.threads import using_threads
from keras_mpcnn.errors import InputError, command_line
from keras_mpcnn.version import __version__


def build_parser() -> argparse.ArgumentParser:
    # Imported here, inside `main`, where Ctrl-C is handled.
    from keras_mpcnn.cli import data, demo, deployment, evaluation, linking, scoring, training

    parser = argparse.ArgumentParser(
        prog="mpcnn",
        description="Learn what a match is in your own pairs of texts. Try: mpcnn demo",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"keras-mpcnn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    demo.add_demo(commands)
    training.add_train(commands)
    evaluation.add_evaluate(commands)
    scoring.add_predict(commands)
    scoring.add_rank(commands)
    scoring.add_search(commands)
    linking.add_link(commands)
    linking.add_dedupe(commands)
    linking.add_suggest(commands)
    deployment.add_export(commands)
    deployment.add_serve(commands)
    data.add_data(commands)
    training.add_tune(commands)
    training.add_study(commands)
    evaluation.add_explain(commands)
    evaluation.add_report(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    os.environ["KERAS_BACKEND"] = "tensorflow"
    # As it exits, Python would spend over a second on collecting TensorFlow's objects.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # whatever the locale
    try:
        with _ctrl_c_undisguised(), command_line(), without_propagation():
            arguments = build_parser().parse_args(argv)
            with using_threads(arguments.threads):
                arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except ModuleNotFoundError as error:
        if (error.name or __name__).startswith("keras_mpcnn"):
            raise
        print(
            f"Error: this command needs {error.name}, which is not installed.\n"
            "For the full install, with TensorFlow, run `pip install .` in a clone of keras-mpcnn. "
            "docs/install.md lists the platforms that have it.",
            file=sys.stderr,
        )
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


@contextmanager
def _ctrl_c_undisguised() -> Iterator[None]:
    """A compiled library that is interrupted as it loads raises an ImportError, or worse."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = threading.Event()

    def interrupt(*_: object) -> None:
        pressed.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if pressed.is_set():
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _discard_output() -> None:
    """Or Python would try to flush it again as it exits, and fail aloud."""
    sys.stdout = io.StringIO()
