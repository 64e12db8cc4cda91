"""The folder of a search or a study, which an interrupted run comes back to."""

import json
from pathlib import Path
from typing import Any

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.formatting import to_json
from keras_mpcnn.errors import InputError

FORMAT_VERSION = 1


def check_workspace(folder: Path, marker: str) -> None:
    """Raise unless the folder can be written, and is new, empty or holds `marker`."""
    names = (
        [path.name for path in folder.iterdir() if path.name[0] != "."] if folder.is_dir() else []
    )
    if folder.is_file() or (names and marker not in names):
        raise InputError(
            f"{folder}: something else is there, with no {marker}.\nChoose a new folder."
        )
    atomic.check_writable(folder / marker)


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        is_newer = record.pop("format_version") > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: this file is damaged ({error}).\nDelete it, or choose a new folder."
        ) from error
    if is_newer:
        raise InputError(f"{path}: a newer keras-mpcnn wrote this.\nUpgrade keras-mpcnn.")
    return record


def write_record(path: Path, record: dict[str, Any]) -> None:
    atomic.write(path, to_json({"format_version": FORMAT_VERSION, **record}))
