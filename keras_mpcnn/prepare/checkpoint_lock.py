"""Keeping two trainings from writing one checkpoint."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.workers import is_chief
from keras_mpcnn.errors import InputError


@contextmanager
def exclusive_checkpoint(
    checkpoint: str | os.PathLike[str] | None, resume: bool
) -> Iterator[Path | None]:
    """Yield the checkpoint's path, which no other training may use meanwhile."""
    if resume and checkpoint is None:
        raise InputError("resume=True has nothing to resume from.\nPass checkpoint= too.")
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    if path is None or not is_chief():  # the other workers only read it
        yield path
        return

    from filelock import FileLock, Timeout

    atomic.check_writable(path)
    lock = FileLock(path.with_name(f"{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"{path}: another training is writing this checkpoint, for the same model.\n"
            "Wait for it to end, or choose another name."
        ) from None
    try:
        yield path
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)
