"""Reading single texts: candidates, queries, a corpus, or texts to train on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from keras_mpcnn.data.cells import as_text
from keras_mpcnn.data.files import as_path
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.formats.objects import as_items, is_single_value, object_table
from keras_mpcnn.data.labels import class_key
from keras_mpcnn.data.options import (
    ColumnNames,
    Positions,
    ReadOptions,
    TextColumns,
    as_list,
    describe,
    find_text_columns,
    names_at,
)
from keras_mpcnn.data.rows import EMPTY_TEXT, MAX_TEXT_CHARACTERS, checked_text, text_fault
from keras_mpcnn.data.single_columns import choose_text_columns
from keras_mpcnn.data.table import NoRowsError, Provenance, Source, Table, counted


@dataclass(frozen=True)
class Texts:
    """Single texts, with what is known of where they came from.

    Attributes:
        texts: One text for each row.
        clusters: Each text's cluster or class, if the data has them. Texts of a cluster match.
            It is given as its `class_key`, so that two files may spell it differently.
        source: What messages call this data, such as its file's name.
        columns: As in `Pairs`. The text's columns are under "text_a", the cluster's under "group".
        header: The names of all the columns. A plain list has one, "text".
        cells: Each row's cells as they were read, if `keep_cells` asked for them.
        text_positions: The positions in `header` of the columns that made the text.
        is_table: Whether the source had columns, and was not a plain list or lines of text.
        provenance: Each text's line in its file, for messages.
    """

    texts: list[str]
    clusters: list[str] | None = None
    source: str = "the texts"
    columns: ColumnNames = field(default_factory=dict)
    header: Sequence[str] = ("text",)
    cells: list[list[Any]] = field(default_factory=list)
    text_positions: Positions = (0,)
    is_table: bool = False
    provenance: Provenance | None = field(default=None, compare=False, repr=False)

    def __len__(self) -> int:
        return len(self.texts)

    def positions_of(self, columns: TextColumns, argument: str) -> Positions:
        """Where in `header` these columns are. `argument` is what named them, for an error."""
        header = Table(Source(self.source), self.header, [(1, list(self.header))])
        return find_text_columns(header, columns, argument)


def read_texts(
    data: Any,
    text: TextColumns | None = None,
    *,
    skip_bad_rows: bool = False,
    header: bool | None = None,
    keep_cells: bool = False,
    remembered: str | Sequence[str] | None = None,
    name: str | None = None,
    choose_columns: Callable[[Table, ReadOptions], Positions] = choose_text_columns,
) -> Texts:
    """Read single texts from a file, a table or any collection.

    A missing value is an empty text, with a warning. Data in memory gives exactly one text for
    each of its items, so it may give none. A file with no rows is an error.

    Args:
        data: A path, "-" for standard input, a table such as a DataFrame, or a list, Series,
            array, set or generator of texts. A dict from ids to texts gives its values.
        text: The text's column in a table, or a list of columns to join. By default, detected.
        skip_bad_rows: Whether to count the rows that can't be read, and not stop at the first.
        header: Whether a file's first row names its columns. By default, detected.
        keep_cells: Whether to keep every row's cells too.
        remembered: The columns of a text that a model was trained with. They are used if `text`
            is not given, with or without a side such as "left_". Having only some is an error.
        name: What messages call data in memory.
        choose_columns: What finds the text's columns in a table.

    Returns:
        The `Texts`.

    Example:
        >>> products = {"title": ["Office 2007", "Quicken"], "maker": ["Microsoft", None]}
        >>> read_texts(products, ["title", "maker"]).texts
        ['Office 2007 Microsoft', 'Quicken']
    """
    if isinstance(data, Texts):
        return data
    is_by_id = isinstance(data, Mapping) and all(map(is_single_value, data.values()))
    known = {"text_a": [] if is_by_id else as_list(remembered)}
    options = ReadOptions(text=text, skip_bad_rows=skip_bad_rows, header=header, remembered=known)
    if as_path(data) is not None:
        with open_table(data, options, expects="texts") as table:
            return to_texts(table, choose_columns(table, options), None, keep_cells)

    source = Source(name or f"the {type(data).__name__}", skip_bad_rows, "row", is_in_memory=True)
    if (items := as_items(data)) is not None:
        if set(map(type, items)) <= {str} or all(map(is_single_value, items)):
            return _from_values(items, source, keep_cells)
        data = items
    try:
        table = object_table(data, options, source, expects="texts")
    except NoRowsError:
        return Texts([], source=source.name)
    return to_texts(table, choose_columns(table, options), None, keep_cells)


def to_texts(table: Table, text: Positions, cluster: int | None, keep_cells: bool = False) -> Texts:
    """Read a whole table as single texts, and log what was found."""
    source, header = table.source, table.header
    needed = 1 + max(*text, cluster or 0)
    texts, clusters, kept, rows = [], [], [], []
    for row, cells in table.rows:
        if len(cells) < needed:
            source.reject(row, "it has too few fields")
        elif cluster is not None and not (key := class_key(as_text(cells[cluster]))):
            source.reject(row, "the cluster is empty")
        elif (found := checked_text(table, row, cells, text)) is not None:
            texts.append(found)
            rows.append(row)
            if cluster is not None:
                clusters.append(key)
            if keep_cells:
                kept.append(cells + [""] * (len(header) - len(cells)))
    if not texts:
        raise source.no_rows()
    if source.is_in_memory and cluster is None:
        texts = source.with_placeholders(texts, "")
        kept = source.with_placeholders(kept, [None] * len(header)) if keep_cells else []

    text_names, cluster_name = names_at(header, text), names_at(header, cluster)
    chosen = describe({"text": text_names, "cluster": cluster_name})
    source.announce(counted(len(texts), "row") + f"; {chosen}" * table.has_columns)
    source.warn()
    columns = {"text_a": text_names, "text_b": None, "label": None, "group": cluster_name}
    layout = header, kept, text, table.has_columns
    provenance = Provenance(rows, source.unit) if clusters else None
    return Texts(texts, clusters or None, source.name, columns, *layout, provenance)


def _from_values(values: list[Any], source: Source, keep_cells: bool) -> Texts:
    """A plain list needs no table. Its strings stay exactly as they are, and nothing is logged."""
    texts = values
    if set(map(type, values)) - {str} or max(map(len, values), default=0) > MAX_TEXT_CHARACTERS:
        texts = []
        for row, value in enumerate(values, 1):
            if fault := text_fault(value):
                source.reject(row, f"the text {fault}")
            texts.append("" if fault else str(as_text(value)))
            if not fault and not texts[-1]:
                source.notice(row, EMPTY_TEXT)
        source.warn()
    return Texts(texts, source=source.name, cells=[[t] for t in texts] if keep_cells else [])
