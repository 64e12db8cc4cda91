"""Lists of single texts: candidates, queries, a corpus, or texts to train on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from keras_mpcnn.data.cells import as_text, quoted
from keras_mpcnn.data.columns import choose_text_column
from keras_mpcnn.data.files import TextFile, as_path, opened
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.formats.lines import is_plain, lines_table
from keras_mpcnn.data.options import Column, ReadOptions
from keras_mpcnn.data.rows import checked_text
from keras_mpcnn.data.table import Source, Table, counted


@dataclass(frozen=True)
class Texts:
    """Texts of one cluster match each other. `cells` are each row's own, under `header`."""

    texts: list[str]
    clusters: list[str] | None = None
    source: str = "the texts"
    columns: Mapping[str, str | None] = field(default_factory=dict)  # as those of `Pairs`
    header: Sequence[str] = ()
    cells: list[list[Any]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)


def read_texts(
    data: Any,
    text: Column | None = None,
    *,
    skip_bad_rows: bool = False,
    keep_cells: bool = False,
) -> Texts:
    """The lines of a .txt file or of standard input ("-"), or a table's column of texts."""
    if isinstance(data, Texts):
        return data
    if getattr(data, "ndim", 2) == 1:  # an array or a Series
        data = data.tolist()
    if isinstance(data, list | tuple) and all(isinstance(item, str) for item in data) and data:
        table = Table(Source("the list", unit="row"), ["text"], enumerate(([t] for t in data), 1))
        return _checked(table, 0, None, keep_cells)
    if text is None and (path := as_path(data)) and is_plain(path):
        source = Source(str(path), skip_bad_rows)
        with opened(path, source) as (file, _):
            return to_texts(lines_table(TextFile(file, source)), 0, None, keep_cells)
    with open_table(data, ReadOptions(text_a=text, skip_bad_rows=skip_bad_rows)) as table:
        return to_texts(table, choose_text_column(table, text), None, keep_cells)


def to_texts(table: Table, text: int, cluster: int | None, keep_cells: bool = False) -> Texts:
    texts = _checked(table, text, cluster, keep_cells)
    chosen = {"text": text} | ({} if cluster is None else {"cluster": cluster})
    columns = ", ".join(f"{role} = {quoted(table.header[at])}" for role, at in chosen.items())
    table.source.announce(counted(len(texts), "row") + f"; {columns}" * (len(table.header) > 1))
    table.source.warn()
    return texts


def _checked(table: Table, text: int, cluster: int | None, keep_cells: bool) -> Texts:
    source, width = table.source, len(table.header)
    texts, clusters, kept = [], [], []
    for row, cells in table.rows:
        if len(cells) <= max(text, cluster or 0):
            source.reject(row, "it has too few fields")
        elif cluster is not None and not as_text(cells[cluster]).strip():
            source.reject(row, "the cluster is empty")
        elif (found := checked_text(table, row, cells, text)) is not None:
            texts.append(found)
            if cluster is not None:
                clusters.append(as_text(cells[cluster]).strip())
            if keep_cells:
                kept.append(cells + [""] * (width - len(cells)))
    if not texts:
        raise source.no_rows()
    positions = {"text_a": text, "text_b": None, "label": None, "group": cluster}
    columns = {role: None if at is None else table.header[at] for role, at in positions.items()}
    return Texts(texts, clusters or None, source.name, columns, table.header, kept)
