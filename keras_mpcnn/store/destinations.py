"""Checking, before any work, that an output can be written and would destroy nothing."""

from collections.abc import Iterable, Set
from pathlib import Path

from keras_mpcnn._utils import atomic
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.files import FILES, holds_a_model


def check_model_destination(path: Path) -> None:
    """Raise unless `path` can be written and is free, an empty folder or an earlier model."""
    if path.exists():
        names = (
            {entry.name for entry in path.iterdir()} - {".DS_Store"}
            if path.is_dir()
            else {path.name}
        )
        foreign = names - set(FILES) if holds_a_model(path) else names
        if foreign:
            raise InputError(
                f"{path}: {min(foreign)} is there, and is no part of a model, so nothing was "
                "replaced.\nChoose a new folder, or move that away."
            )
        if Path.cwd().is_relative_to(path.resolve()):
            raise InputError(
                f"{path}: a model can't replace the current folder.\nName a new folder."
            )
    atomic.check_writable(path)


def check_file_destination(path: Path, folder_entries: Set[str] | None = None) -> None:
    """Raise unless a file may be put at `path`.

    For an output that is a folder, `folder_entries` names all that an earlier one may hold.
    """
    if path.name in FILES and holds_a_model(path.parent):
        raise InputError(
            f"{path}: this is part of a model, so it was not replaced.\nChoose a new name."
        )
    if folder_entries is None:
        is_free = path.is_file()
    else:
        is_free = path.is_dir() and {entry.name for entry in path.iterdir()} <= folder_entries
    if path.exists() and not is_free:
        raise InputError(
            f"{path}: something else is there, so it was not replaced.\nChoose a new name."
        )
    atomic.check_writable(path)


def check_not_an_input(path: Path, inputs: Iterable[object]) -> None:
    """Raise if `path` is one of the files that the job reads, by any name or link."""
    for source in inputs:
        is_file = isinstance(source, str | Path) and Path(source).expanduser().is_file()
        if is_file and path.exists() and path.samefile(Path(str(source)).expanduser()):
            raise InputError(
                f"{path}: this is also an input, so it was not replaced.\nChoose a new name."
            )
