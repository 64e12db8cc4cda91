"""A list of texts, one to a line, whose commas and quotes belong to the texts."""

from pathlib import Path

from keras_mpcnn.data.files import TextFile
from keras_mpcnn.data.formats.headers import Start, find_start, taken_as_data
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import SAMPLE_ROWS, Table

_BLANK = ("", '""')  # a CSV writer quotes an empty cell that is alone in its row
_PACKED = (".gz", ".bz2", ".xz", ".zip")


def plain_suffix(path: Path) -> str | None:
    """The suffix, ".txt" or "", if the file's name leaves it open that it is a list of lines."""
    name = Path(path.name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _PACKED else name.suffix
    return suffix if suffix in ("", ".txt") else None


def lines_table(text: TextFile, options: ReadOptions, *, is_txt: bool) -> Table | None:
    """The file's lines as texts. None if it has a header, which in .txt only the user can say."""
    lines = [line.rstrip("\r\n") for line in text.lines()]
    rows = [(at, [line]) for at, line in enumerate(lines, 1) if line.strip() not in _BLANK]
    if not rows:
        raise text.source.no_rows()
    top = [[cells[0].strip()] for _, cells in rows[:SAMPLE_ROWS]]
    numbers = [number for number, _ in rows[:SAMPLE_ROWS]]
    start = find_start(top, numbers, options, is_usual=False)
    if is_txt and not (options.header or [options.text] == top[0]):
        is_in_doubt = (start.has_header or start.doubt) and not start.titles
        start = Start(0, False, taken_as_data(top[0][0]) if is_in_doubt else None)
    if start.doubt:
        text.source.doubts.append(start.doubt)
    if start.has_header:
        return None
    if blank := len(lines) - len(rows):
        text.source.notes.append(f"blank lines left out: {blank:,}")
    return Table(text.source, ["text"], rows, has_columns=False)
