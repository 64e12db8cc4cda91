"""Reading a person's labels for the rows of tables: by the rows' texts, or by their ids."""

from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import as_text, folded, listed, quoted
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.labels import parse_labels
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.rows import to_pairs
from keras_mpcnn.data.table import Row, Table, counted
from keras_mpcnn.data.texts import Texts

_ROW_NUMBERS = "the row numbers from 0"

Ids = dict[str, int]  # each row's position, by its id


def read_labelled_rows(data: Any, left: Texts, right: Texts, skip_bad_rows: bool) -> Pairs:
    """A filled-in file of `suggest`, or two columns of ids. Ids with no label are matches."""
    with open_table(data, ReadOptions(skip_bad_rows=skip_bad_rows)) as table:
        if {"text_a", "text_b"} <= set(map(folded, table.header)):
            options = ReadOptions("text_a", "text_b", "label", skip_bad_rows=skip_bad_rows)
            return to_pairs(table, options)
        return _pairs_of_ids(table, left, right)


def _pairs_of_ids(table: Table, left: Texts, right: Texts) -> Pairs:
    source, header = table.source, table.header
    rows = [(row, cells + [""] * (len(header) - len(cells))) for row, cells in table.rows]
    label = next((at for at, name in enumerate(header) if _names_a_label(name)), None)
    columns = [at for at in range(len(header)) if at != label]
    if len(columns) < 2:
        raise source.error(
            f"it has only {listed(header)}.\nGive two columns of row ids and any label, or a "
            "filled-in file from suggest."
        )
    if label is None and len(columns) == 3 and not names.is_aside(header[2]):
        label = 2
    # On a tie, as when both tables count from 1, the columns stand in the order of the tables.
    sides = max(
        ([_best_ids(side, rows, at) for side, at in zip((left, right), order, strict=True)]
         for order in (columns[:2], columns[1::-1])),
        key=lambda found: sum(hits for hits, *_ in found),
    )  # fmt: skip

    found: list[Any] = []
    for row, cells in rows:
        missing = [(at, name, of) for _, at, name, of, ids in sides if _key(cells[at]) not in ids]
        if missing:
            at, name, of = missing[0]
            source.reject(row, f"{quoted(cells[at])} is not among {name} of {of.source}")
        else:
            texts = [of.texts[ids[_key(cells[at])]] for _, at, _, of, ids in sides]
            found.append((row, *texts, "1" if label is None else as_text(cells[label])))
    labels = parse_labels([typed for *_, typed in found], [row for row, *_ in found], source)
    kept = [(a, b, own) for (_, a, b, _), own in zip(found, labels, strict=True) if own is not None]
    if not kept:
        raise source.no_rows()
    meanings = (f"{quoted(header[at])} has {name} of {of.source}" for _, at, name, of, _ in sides)
    labelled = "all match" if label is None else f"label = {quoted(header[label])}"
    source.announce(f"{counted(len(kept), 'pair')}; {', '.join(meanings)}; {labelled}")
    source.warn()
    text_a, text_b, own_labels = zip(*kept, strict=True)
    return Pairs(text_a, text_b, own_labels, source=source.name)


def _names_a_label(name: str) -> bool:
    return names.hints_at_label(name) and not names.has_id_word(name)


def _best_ids(table: Texts, rows: list[Row], at: int) -> tuple[int, int, str, Texts, Ids]:
    """The table's column that holds most of the ids in column `at`, after that count and `at`."""
    choices: dict[str, Ids] = {}
    for position, name in enumerate(table.header):
        if position not in table.text_positions:
            ids = {_key(cells[position]): row for row, cells in enumerate(table.cells)}
            if len(ids) == len(table):
                choices[f"the {quoted(name)}"] = ids
    choices = choices or {_ROW_NUMBERS: {str(row): row for row in range(len(table))}}
    hits = {name: sum(_key(c[at]) in ids for _, c in rows) for name, ids in choices.items()}
    best = max(hits, key=hits.__getitem__)
    return hits[best], at, best, table, choices[best]


def _key(cell: Any) -> str:
    return as_text(cell).strip()
