"""A list of texts, one to a line."""

from pathlib import Path

from keras_mpcnn.data.files import TextFile
from keras_mpcnn.data.table import Table


def is_plain(path: Path) -> bool:
    """Whether the name leaves it open that this is such a list."""
    return Path(path.name.lower().removesuffix(".gz")).suffix in ("", ".txt")


def lines_table(text: TextFile) -> Table:
    lines = [line.rstrip("\r\n") for line in text.lines()]
    rows = [(number, [line]) for number, line in enumerate(lines, 1) if line.strip()]
    if blank := len(lines) - len(rows):
        text.source.notes.append(f"blank lines left out: {blank:,}")
    return Table(text.source, ["text"], rows)
