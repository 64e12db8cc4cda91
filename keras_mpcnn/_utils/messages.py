"""Progress messages and warnings. They all go through one logger, and by default to stderr.

`logging.getLogger("keras_mpcnn").setLevel(logging.WARNING)` leaves only the warnings.
"""

import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from typing import Any

log = logging.getLogger("keras_mpcnn")

# TensorFlow writes these before it reads TF_CPP_MIN_LOG_LEVEL, so no setting stops them.
_NOISE = re.compile(rb".*(oneDNN custom operations are on|before absl::InitializeLog).*\n")


class _StderrHandler(logging.Handler):
    """Prints each message, unless the application's own logging will put it on the screen."""

    def emit(self, record: logging.LogRecord) -> None:
        if any(_prints(h, record) for h in logging.root.handlers):
            return
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up on each call, because notebooks and test runners replace sys.stderr.
        print(prefix + record.getMessage(), file=sys.stderr)


def _prints(handler: logging.Handler, record: logging.LogRecord) -> bool:
    is_console = getattr(handler, "stream", None) in (sys.stdout, sys.stderr)
    return log.propagate and is_console and record.levelno >= handler.level


log.addHandler(_StderrHandler())
log.setLevel(logging.INFO)


@contextmanager
def without_propagation() -> Iterator[None]:
    """For the command line, where any root handler is a library's and would repeat each line."""
    before, log.propagate = log.propagate, False
    try:
        yield
    finally:
        log.propagate = before


@contextmanager
def showing_only(passes: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather the warnings into a list, in place of showing them."""
    warnings: list[str] = []

    def passes(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return record.levelno < logging.WARNING

    with showing_only(passes):
        yield warnings


def only_progress() -> AbstractContextManager[None]:
    """Quieten one of many runs. Progress bars, warnings and `is_progress` records remain."""
    return showing_only(
        lambda record: record.levelno >= logging.WARNING or hasattr(record, "is_progress")
    )


def progress(items: Iterable[Any] | None = None, **options: Any) -> Any:
    """A tqdm bar that appears only for work that lasts, and seldom writes to a log file."""
    if isinstance(items, Sized) and len(items) < 2:
        return items

    from tqdm import tqdm

    defaults = {
        "disable": not log.isEnabledFor(logging.INFO),
        "delay": 1,
        "leave": False,
        "mininterval": 0.1 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10,
    }
    return tqdm(items, **(defaults | options))


def import_keras_quietly() -> None:
    """Call this before the first `import keras`. TF_CPP_MIN_LOG_LEVEL=0 shows all lines again."""
    if "keras" in sys.modules or os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        return
    with _stderr_without(_NOISE):
        import_module("keras")


@contextmanager
def _stderr_without(pattern: re.Pattern[bytes]) -> Iterator[None]:
    """Hold back what is written to stderr, also by compiled code, and then pass on the rest."""
    try:
        original = os.dup(2)
    except OSError:  # a process may have no stderr
        yield
        return
    with os.fdopen(original, "wb") as stderr, tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(original, 2)
            held.seek(0)
            stderr.write(pattern.sub(b"", held.read()))
