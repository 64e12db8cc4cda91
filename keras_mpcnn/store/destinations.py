"""Checking, before any work, that an output can be written and would destroy nothing."""

import os
import sys
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from pathlib import Path

from keras_mpcnn._utils import atomic
from keras_mpcnn.data import Label
from keras_mpcnn.data.writing import check_table_path
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.earlier_tables import is_earlier_output
from keras_mpcnn.store.files import FILES, holds_a_model


def check_model_destination(path: Path, *other_outputs: Path | None) -> None:
    """Raise unless `path` can be written and is free, an empty folder or an earlier model."""
    for output in filter(None, other_outputs):
        if output.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{output}: this is inside {path}, which holds nothing but the model.\n"
                "Choose another place."
            )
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


def check_table_destination(
    path: Path | None, *inputs: object, classes: Sequence[Label] = ()
) -> None:
    """Raise unless a table may be put at `path`. It may replace only an earlier output.

    `classes` are the labels that the new table has after its scores, if it has any.
    """
    if path is None:
        return
    check_table_path(path)
    check_not_an_input(path, inputs)
    check_file_destination(path)
    if path.exists() and not is_earlier_output(path, inputs, classes):
        raise InputError(
            f"{path}: this holds labels or other data that no command wrote, so it was not "
            "replaced.\nChoose a new name, or delete that file."
        )


def check_page_destination(path: Path, *inputs: object) -> None:
    """Raise unless an HTML page may be put at `path`."""
    check_not_an_input(path, inputs)
    check_file_destination(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{path}: a page is HTML, and its name must end in .html.\n"
            f"Name it {path.with_suffix('.html')}. For a PDF, print the page from a browser."
        )


def check_export_destination(path: Path) -> None:
    """Raise if `path` is a file that is not an earlier export, by its suffix or its first bytes."""
    if path.is_file() and path.suffix not in (".onnx", ".keras", ".tflite"):
        with path.open("rb") as file:
            start = file.read(8)
        if start and not start.startswith(b"\x08") and start[4:] != b"TFL3":  # ONNX, and LiteRT
            raise InputError(
                f"{path}: this is not an export, so it was not replaced.\nChoose a new name."
            )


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
    """Raise if the job reads `path`: by any name, in a Castor folder or as standard input."""
    for source in inputs:
        if isinstance(source, str | Path) and _is_read_from(path, source):
            raise InputError(
                f"{path}: this is also an input, so it was not replaced.\nChoose a new name."
            )


def _is_read_from(path: Path, source: str | Path) -> bool:
    with suppress(OSError, ValueError):  # such as a missing file, or a closed standard input
        if source == "-":
            return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
        source = Path(source).expanduser()
        if source.is_dir() and path.suffix in (".toks", ".txt") and path.exists():
            return path.resolve().is_relative_to(source.resolve())
        # An index is an input even before its first run has written it.
        return path.resolve() == source.resolve() or path.samefile(source)
    return False
