"""Writing a file or a folder so that it appears whole or not at all."""

import ctypes
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_mpcnn.errors import InputError

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # macOS's RENAME_SWAP has the same value


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at, which takes `target`'s place if all goes well.

    The caller decides whether an existing folder may be replaced; a file never replaces one.
    """
    with _scratch_beside(target) as scratch:
        draft = scratch / target.resolve().name
        yield draft
        _flush(draft)
        if draft.is_dir() and target.is_dir():
            _swap(draft, target.resolve())
        else:
            draft.replace(target.resolve())


def write(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)


def check_writable(target: Path) -> None:
    """Fail now, and not after the work, if `replacing(target)` would have nowhere to write."""
    with _scratch_beside(target):
        pass


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    parent = target.resolve().parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.resolve().name}.partial-", dir=parent))
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        way_out = "Free some space, or choose" if is_full else "Choose"
        raise InputError(
            f"{target}: could not be written ({error.strerror or error}), so it is as it was.\n"
            f"{way_out} another place."
        ) from error


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as handle:
            os.fsync(handle.fileno())


def _swap(draft: Path, target: Path) -> None:
    """Exchange two folders, in one step where the file system can."""
    libc, paths = ctypes.CDLL(None), (os.fsencode(draft), os.fsencode(target))
    if sys.platform == "darwin":
        failed = libc.renamex_np(*paths, _RENAME_EXCHANGE)
    else:
        failed = not hasattr(libc, "renameat2") or libc.renameat2(
            _AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE
        )
    if failed:
        earlier = target.rename(draft.with_name(draft.name + ".earlier"))
        try:
            draft.rename(target)
        except BaseException:
            earlier.rename(target)
            raise
