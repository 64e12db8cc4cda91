"""Writing a file or a folder so that it appears whole or not at all.

The draft is made in a hidden scratch folder beside the target, and then renamed. Its writer holds
a lock there, which the system releases if the writer is killed. So the next write to the same
parent folder can tell which scratch folders are abandoned, and removes them.
"""

import ctypes
import errno
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # macOS's RENAME_SWAP has the same value
_LINUX_MOUNTS = Path("/proc/self/mountinfo")

# What a scratch folder holds.
_LOCK = "lock"
_DRAFTS = "mpcnn-draft"  # made once the lock is held, so a sweep can't take a newborn folder
_EARLIER = "earlier"  # the target, during a swap that takes two renames


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to make a file or folder at, which takes `target`'s place if all goes well.

    The caller decides whether an existing folder may be replaced; a file never replaces one.
    """
    with _scratch_beside(target) as scratch:
        target = target.resolve()
        draft = scratch / _DRAFTS / target.name
        yield draft
        _flush(draft)
        if not (draft.is_dir() and target.is_dir()):
            draft.replace(target)
        elif not _exchange(draft, target):
            _swap_by_renames(draft, target, scratch / _EARLIER)


def write(target: Path, content: bytes) -> None:
    with replacing(target) as draft:
        draft.write_bytes(content)


def check_writable(target: Path) -> None:
    """Fail now, and not after the work, if `replacing(target)` could not write or replace it."""
    if _is_mount_point(target.resolve()):
        way_out = (
            f"Name a place inside it, such as {target / 'out'}."
            if target.is_dir()
            else "Mount the folder that holds it, or choose another name."
        )
        raise InputError(f"{target}: this is a mount point, which can't be replaced.\n{way_out}")
    with _scratch_beside(target) as scratch:
        if target.exists():
            _check_movable(target.resolve(), scratch)


def _is_mount_point(path: Path) -> bool:
    if not _LINUX_MOUNTS.exists():
        return os.path.ismount(path)
    # ismount compares devices, and so misses a bind mount such as Docker's --volume.
    escaped = re.sub(rb"[ \t\n\\]", lambda found: b"\\%03o" % ord(found[0]), os.fsencode(path))
    return any(line.split(b" ")[4] == escaped for line in _LINUX_MOUNTS.read_bytes().splitlines())


def _check_movable(target: Path, scratch: Path) -> None:
    """Raise if `target` may not be renamed, as with another user's file in /tmp."""
    (scratch / "file").touch()
    # A file and a folder never replace each other, but the system checks permissions first.
    with suppress(IsADirectoryError, NotADirectoryError, FileExistsError):
        target.rename(scratch / ("file" if target.is_dir() else _DRAFTS))
    if target.is_dir() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    from filelock import FileLock  # slow to import, and scoring writes nothing

    parent = target.resolve().parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(parent)
        scratch = Path(tempfile.mkdtemp(prefix=f".{target.resolve().name}.partial-", dir=parent))
        lock = FileLock(scratch / _LOCK)
        try:
            with suppress(OSError):  # without locks, as on some NFS, no sweep can take it either
                lock.acquire()
            (scratch / _DRAFTS).mkdir()
            yield scratch
        finally:
            lock.release()  # first, since Windows can't delete an open file
            _remove(scratch)
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        way_out = "Free some space, or choose" if is_full else "Choose"
        raise InputError(
            f"{target}: could not be written ({error.strerror or error}), so it is as it was.\n"
            f"{way_out} another place."
        ) from error


def _remove_abandoned(parent: Path) -> None:
    """Clear up after killed runs, and finish any swap that one of them had half done."""
    from filelock import FileLock

    for scratch in parent.glob(".*.partial-*"):
        with suppress(OSError):  # its writer is alive and has the lock, or it is another user's
            if scratch.is_symlink() or not (scratch / _DRAFTS).is_dir():
                continue
            with FileLock(scratch / _LOCK, timeout=0):
                draft = _half_swapped(scratch)
                if draft and not (parent / draft.name).exists():
                    draft.rename(parent / draft.name)
                    log.warning(f"{parent / draft.name}: recovered from a save that was killed.")
            _remove(scratch)


def _half_swapped(scratch: Path) -> Path | None:
    """The whole draft, if the target has left its place and the draft has not yet taken it."""
    return next((scratch / _DRAFTS).glob("*"), None) if (scratch / _EARLIER).exists() else None


def _remove(scratch: Path) -> None:
    if _half_swapped(scratch):  # it holds the only copies
        return
    # The drafts' folder marks the scratch as ours, so it outlasts the other large one.
    for folder in (scratch / _EARLIER, scratch):
        shutil.rmtree(folder, ignore_errors=True)


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as handle:  # Windows flushes only a file that is open for writing
            os.fsync(handle.fileno())


def _exchange(draft: Path, target: Path) -> bool:
    """Exchange two folders in one step. Returns False where the system can't.

    Two renames are not as safe: between them, a reader would find no model at the target.
    """
    if sys.platform == "win32":
        return False
    libc, paths = ctypes.CDLL(None), (os.fsencode(draft), os.fsencode(target))
    if sys.platform == "darwin":
        return not libc.renamex_np(*paths, _RENAME_EXCHANGE)
    return hasattr(libc, "renameat2") and not libc.renameat2(
        _AT_FDCWD, paths[0], _AT_FDCWD, paths[1], _RENAME_EXCHANGE
    )


def _swap_by_renames(draft: Path, target: Path, earlier: Path) -> None:
    target.rename(earlier)
    try:
        draft.rename(target)
    except BaseException:
        earlier.rename(target)
        raise
