"""What we tell the user along the way. It all goes to stderr, through one logger.

`logging.getLogger("keras_mpcnn").setLevel(logging.WARNING)` leaves only the warnings.
"""

import logging
import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any

log = logging.getLogger("keras_mpcnn")


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up on each call, because notebooks and test runners replace sys.stderr.
        print(prefix + record.getMessage(), file=sys.stderr)


log.addHandler(_StderrHandler())
log.setLevel(logging.INFO)
log.propagate = False


@contextmanager
def only_progress() -> Iterator[None]:
    """Leave out the usual news, for one of many runs. Bars, warnings and `is_progress` remain."""

    def passes(record: logging.LogRecord) -> bool:
        return record.levelno >= logging.WARNING or hasattr(record, "is_progress")

    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)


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
