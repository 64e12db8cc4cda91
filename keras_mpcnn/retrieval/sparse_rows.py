"""Rows of a table that say too little to be matched, such as one with nothing but a city.

Two such rows have the same text, so only the table can tell that they need not be one thing.
"""

from collections import defaultdict
from dataclasses import replace
from operator import itemgetter

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import as_text, folded, is_blank, quoted
from keras_mpcnn.data.table import counted
from keras_mpcnn.retrieval.bound import sample_order

_TELLS_FEW_APART = 2 / 3  # of the rows that the table's best column tells apart
ENOUGH_ROWS = 5000  # to judge a column by

Fields = tuple[str, ...]


def without_sparse_rows(table: Texts, sample: Texts | None = None) -> Texts:
    """The table, with an empty text for each row that has only minor fields. It needs its cells."""
    if not (sparse := sparse_rows(table, sample)):
        return table
    log.info(
        f"{table.source}: {counted(len(sparse), 'row')} with only minor fields, such as "
        f"{quoted(table.texts[min(sparse)])}, will match nothing."
    )
    texts = list(table.texts)
    for row in sparse:
        texts[row] = ""
    return replace(table, texts=texts)


def sparse_rows(table: Texts, sample: Texts | None = None) -> list[int]:
    """The columns are judged by the table itself, or by `sample` if it is only a part."""
    positions = table.text_positions
    if len(positions) < 2 or not table.cells:
        return []
    rows_by_filled = defaultdict(list)
    for row, own in enumerate(map(itemgetter(*positions), table.cells)):
        if 0 < len(own) - sum(map(is_blank, own)) <= len(own) / 2:
            filled = tuple(at for at, cell in enumerate(own) if not is_blank(cell))
            rows_by_filled[filled].append(row)
    if not rows_by_filled:
        return []

    judged = _distinct_fields(sample or table)
    longest = max(range(len(positions)), key=lambda at: sum(len(own[at]) for own in judged))
    sparse: list[int] = []
    for filled, rows in rows_by_filled.items():
        if _tell_few_apart(judged, filled):
            sparse += rows
        elif len(filled) == 1 and filled[0] not in (0, longest):
            sparse += [row for row in rows if _is_bare_name(table.texts[row])]
    return sparse


def _distinct_fields(table: Texts) -> list[Fields]:
    order = np.array([*map(sample_order, table.texts)])
    rows = np.flatnonzero(order <= np.unique(order)[:ENOUGH_ROWS][-1]).tolist()
    cells = (itemgetter(*table.text_positions)(table.cells[row]) for row in rows)
    return [*{tuple(folded(as_text(cell)) for cell in own) for own in cells}]


def _tell_few_apart(table: list[Fields], columns: tuple[int, ...]) -> bool:
    rows = [own for own in table if all(own[at] for at in columns)]
    most = max((len(set(column) - {""}) for column in zip(*rows, strict=True)), default=0)
    return 0 < len({tuple(own[at] for at in columns) for own in rows}) <= _TELLS_FEW_APART * most


def _is_bare_name(text: str) -> bool:
    """A city or a colour is minor even in a table too small to repeat it. An id or email is not."""
    return len(words := text.split()) <= 2 and all(map(str.isalpha, words))
