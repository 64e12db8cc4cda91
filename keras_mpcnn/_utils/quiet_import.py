"""Importing Keras without the lines that TensorFlow prints as it loads."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

# TensorFlow writes these before it reads TF_CPP_MIN_LOG_LEVEL, so no setting stops them.
_NOISE = re.compile(rb".*(oneDNN custom operations are on|before absl::InitializeLog).*\n")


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
