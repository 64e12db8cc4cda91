"""Finding the table in a grid of cells, which may have titles above it, blank rows, no header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from statistics import median_high, mode
from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import as_number, as_text, folded, is_blank
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Row, Source, Table, counted, numbered_header, peek

_MAX_TITLE_ROWS = 20
_SENTENCE = re.compile(r".+ .+[.!]|.+[。！？]", re.DOTALL)


def grid_table(
    grid: Iterable[Row], source: Source, options: ReadOptions, *, tabbed: bool = False
) -> Table:
    sample, rows = peek(_filled(grid))
    if not sample:
        raise source.no_rows()
    top = [[as_text(cell).strip() for cell in cells] for _, cells in sample]
    given = {names.simplified(name) for name in options.columns.values() if isinstance(name, str)}
    titles, has_header = _find_start(top, {name for name in given if not name.isdecimal()})
    if titles:
        source.notes.append(f"{counted(titles, 'title row')} left out")
    rows = islice(rows, titles + has_header, None)

    if not has_header:
        source.notes.append("no header")
        width = mode(map(len, top[titles:]))
        # A stray comma shifts the cells after it, but texts seldom hold tabs: there, fields past
        # the last column are remarks, as in the STS files.
        return Table(source, numbered_header(width), _fitted(rows, width, None, source, tabbed))
    header = top[titles]
    header = [a or b for a, b in zip(header, numbered_header(len(header)), strict=True)]
    return Table(source, header, _fitted(rows, len(header), sample[titles][1], source, False))


def _filled(grid: Iterable[Row]) -> Iterator[Row]:
    for row in grid:
        for cell in row[1]:
            if not is_blank(cell):
                yield row
                break


def _fitted(
    rows: Iterable[Row], width: int, header: list[Any] | None, source: Source, may_trail: bool
) -> Iterator[Row]:
    for row, cells in rows:
        if len(cells) > width and not all(map(is_blank, cells[width:])):
            if not may_trail:
                source.reject(
                    row,
                    f"it has too many fields: {len(cells)}, where {width} are expected "
                    "(a text that holds the separator needs quotes around it)",
                )
                continue
            source.notice(row, f"the fields after the first {width} are left out")
        if cells == header:
            source.notice(row, "the header comes again, and is left out")
            continue
        del cells[width:]
        yield row, cells


def _find_start(top: list[list[str]], given: set[str]) -> tuple[int, bool]:
    """How many rows come before the table, and whether it starts with a header."""
    usual_fill = median_high(map(_fill, top))
    for at, row in enumerate(top[:_MAX_TITLE_ROWS]):
        is_header = _fill(row) >= min(2, usual_fill) and _has_known_names(row, given)
        if is_header and all(_could_be_title(above, row) for above in top[:at]):
            return at, True
    titles = next(at for at, row in enumerate(top) if _fill(row) >= min(2, usual_fill))
    return titles, _stands_out(top[titles], top[titles + 1 :])


def _fill(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _could_be_title(row: list[str], header: list[str]) -> bool:
    is_remark = row[0].startswith("#") or row[0].endswith(":")
    return is_remark or _fill(row) < _fill(header) or len(row) != len(header)


def _has_known_names(row: list[str], given: set[str]) -> bool:
    short = [cell for cell in row if 0 < len(cell) < 100]
    if any(names.simplified(cell) in given for cell in short):
        return True
    if any(as_number(cell) is not None for cell in short):
        return [cell for cell in row if cell] == list(map(str, range(max(2, _fill(row)))))  # pandas
    return sum(map(names.is_known, short)) >= min(2, _fill(row))


def _stands_out(first: list[str], body: list[list[str]]) -> bool:
    """Whether a row of names that we don't know differs from the rows below as a header does."""
    if any(as_number(cell) is not None or _SENTENCE.fullmatch(cell) for cell in first):
        return False
    columns = [
        (name, values)
        for at, name in enumerate(first)
        if name and (values := [folded(row[at]) for row in body if at < len(row) and row[at]])
    ]
    is_terse = all(len(name.split()) <= 2 and len(name) <= 30 for name in first)
    texts = [(name, values) for name, values in columns if median_high(map(len, values)) >= 15]
    is_shorter = bool(texts) and all(_is_shorter(name, values) for name, values in texts)
    # A word above numbers is not enough: it could be a first row with a mistyped label.
    if any(_is_foreign(name, values) for name, values in columns):
        return is_terse or is_shorter
    return is_terse and (is_shorter or any(map(names.is_known, first)))


def _is_foreign(name: str, values: list[str]) -> bool:
    """A word above numbers, or a word above classes that is not one of them."""
    if 2 * sum(as_number(value) is not None for value in values) > len(values):
        return True
    return 2 * len(set(values)) <= len(values) and folded(name) not in values


def _is_shorter(name: str, values: list[str]) -> bool:
    return sum(len(value) > len(name) for value in values) >= 0.9 * len(values)
