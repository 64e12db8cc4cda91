"""Rows of a table that say too little to be matched, such as one with nothing but a city.

Two such rows have the same text, so only the table can tell that they need not be one thing.
"""

from collections import defaultdict
from dataclasses import replace

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import as_text, folded, quoted
from keras_mpcnn.data.table import counted

_TELLS_FEW_APART = 2 / 3  # of the rows that the table's best column tells apart
_ENOUGH_ROWS = 5000  # to judge a column by

Fields = tuple[str, ...]


def without_sparse_rows(table: Texts) -> Texts:
    """The table, with an empty text for each row that has only minor fields. It needs its cells."""
    if not (sparse := sparse_rows(table)):
        return table
    log.info(
        f"{table.source}: {counted(len(sparse), 'row')} with only minor fields, such as "
        f"{quoted(table.texts[min(sparse)])}, will match nothing."
    )
    texts = list(table.texts)
    for row in sparse:
        texts[row] = ""
    return replace(table, texts=texts)


def sparse_rows(table: Texts) -> list[int]:
    columns = range(len(table.text_positions))
    if len(columns) < 2 or not table.cells:
        return []
    fields = [tuple(folded(as_text(own[at])) for at in table.text_positions) for own in table.cells]
    rows_by_filled = defaultdict(list)
    for row, own in enumerate(fields):
        if 0 < len(filled := tuple(at for at in columns if own[at])) <= len(columns) / 2:
            rows_by_filled[filled].append(row)
    if not rows_by_filled:
        return []

    distinct = sorted(set(fields))  # so that the order of the rows does not matter
    sample = distinct[:: 1 + len(distinct) // _ENOUGH_ROWS]
    longest = max(columns, key=lambda at: sum(len(own[at]) for own in sample))
    sparse: list[int] = []
    for filled, rows in rows_by_filled.items():
        if _tell_few_apart(sample, filled):
            sparse += rows
        elif len(filled) == 1 and filled[0] not in (0, longest):
            sparse += [row for row in rows if _is_bare_name(table.texts[row])]
    return sparse


def _tell_few_apart(table: list[Fields], columns: tuple[int, ...]) -> bool:
    rows = [own for own in table if all(own[at] for at in columns)]
    most = max((len(set(column) - {""}) for column in zip(*rows, strict=True)), default=0)
    return 0 < len({tuple(own[at] for at in columns) for own in rows}) <= _TELLS_FEW_APART * most


def _is_bare_name(text: str) -> bool:
    """A city or a colour is minor even in a table too small to repeat it. An id or email is not."""
    return len(words := text.split()) <= 2 and all(map(str.isalpha, words))
