"""The Castor layout: a folder of files that each hold one column, a line to a row."""

import os
from pathlib import Path

from keras_mpcnn.data.files import TextFile, opened
from keras_mpcnn.data.table import Source, Table

_FILES = ("a.toks", "b.toks", "sim.txt", "id.txt")
_SPLIT_FOLDERS = {
    "train": ("train-all", "train"),
    "dev": ("dev", "clean-dev", "raw-dev"),
    "test": ("test", "clean-test", "raw-test"),
}


def castor_splits(folder: Path) -> dict[str, Path]:
    """The subfolder of each split that `folder` has."""
    splits: dict[str, Path] = {}
    for split, names in _SPLIT_FOLDERS.items():
        for name in names:
            if is_castor(folder / name):
                splits.setdefault(split, folder / name)
    return splits


def is_castor(folder: Path) -> bool:
    return os.access(folder / _FILES[0], os.F_OK)


def castor_table(folder: Path, source: Source) -> Table:
    if not all((folder / name).is_file() for name in _FILES[:2]):
        raise source.error(
            "this folder has no .parquet files, and is not in the Castor layout, with a.toks and "
            "b.toks.\nPass one of the files in it."
        )
    columns = {name: read_lines(folder / name) for name in _FILES if (folder / name).is_file()}
    rows = len(columns["a.toks"])
    for name, lines in columns.items():
        if len(lines) != rows:
            raise source.error(
                f"a.toks has {rows:,} lines and {name} has {len(lines):,}.\n"
                "Give each file one line for every pair."
            )
    # id.txt names the question in a ranking set, and only numbers the pairs in any other.
    if "sim.txt" not in columns or 2 * len(set(columns.get("id.txt", ()))) > rows:
        columns.pop("id.txt", None)
    cells = enumerate(map(list, zip(*columns.values(), strict=True)), 1)
    return Table(source, list(columns), cells, is_in_order=True)


def read_lines(path: Path) -> list[str]:
    """A file's lines, without their endings or the blank lines at its end."""
    source = Source(str(path))
    with opened(path, source) as (file, _):
        lines = [line.rstrip("\r\n") for line in TextFile(file, source).lines()]
    if source.notes:
        source.announce("a line to a row")
    while lines and not lines[-1].strip():
        lines.pop()
    return lines
