"""Lists of single texts: candidates, queries, a corpus."""

from pathlib import Path
from typing import Any

from keras_mpcnn.data.cells import quoted
from keras_mpcnn.data.columns import choose_text_column
from keras_mpcnn.data.files import TextFile, as_path, opened
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.options import Column, ReadOptions
from keras_mpcnn.data.rows import checked_text
from keras_mpcnn.data.table import Source, Table, counted


def read_texts(data: Any, column: Column | None = None) -> list[str]:
    """The lines of a .txt file or of standard input ("-"), or a table's column of texts."""
    if column is None and (path := as_path(data)) and _is_plain(path):
        return _lines(path)
    with open_table(data, ReadOptions(text_a=column)) as table:
        return _texts(table, choose_text_column(table, column))


def _is_plain(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in ("", ".txt")


def _lines(path: Path) -> list[str]:
    source = Source(str(path))
    with opened(path, source) as (file, _):
        lines = list(TextFile(file, source).lines())
    rows = [(number, [line]) for number, line in enumerate(lines, 1) if not line.isspace()]
    if blank := len(lines) - len(rows):
        source.notes.append(f"blank lines left out: {blank:,}")
    return _texts(Table(source, ["the whole line"], rows), 0)


def _texts(table: Table, position: int) -> list[str]:
    texts = []
    for row, cells in table.rows:
        if len(cells) <= position:
            raise table.source.error("it has too few fields.\nFix that line.", row)
        texts.append(checked_text(table, row, cells, position) or "")
    table.source.announce(f"{counted(len(texts), 'row')}; text = {quoted(table.header[position])}")
    table.source.warn()
    return texts
