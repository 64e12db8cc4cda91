"""Finding the table in a grid of cells, which may have titles above it, blank rows, no header."""

from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import mode
from typing import Any

from keras_mpcnn.data.cells import as_text, is_blank
from keras_mpcnn.data.formats.headers import find_start
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Row, Source, Table, counted, numbered_header, peek


def grid_table(
    grid: Iterable[Row], source: Source, options: ReadOptions, *, tabbed: bool = False
) -> Table:
    """The table in these rows. Titles and blank rows are left out."""
    blank_rows: list[int] = []
    sample, rows = peek(_filled(grid, blank_rows))
    if not sample:
        raise source.no_rows()
    top = [[as_text(cell).strip() for cell in cells] for _, cells in sample]
    start = find_start(top, [number for number, _ in sample], options)
    titles, has_header = start.titles, start.has_header
    if start.doubt:
        source.doubts.append(start.doubt)
    if titles:
        source.notes.append(f"{counted(titles, 'title row')} left out")
    rows = islice(rows, titles + has_header, None)
    if len(top[titles]) == 1:
        rows = _noting_blanks(rows, blank_rows, sample[titles][0], source)

    if not has_header:
        source.notes.append("no header")
        width = mode(map(len, top[titles:]))
        # A stray comma shifts the cells after it, but texts seldom hold tabs: there, fields past
        # the last column are remarks, as in the STS files.
        return Table(source, numbered_header(width), _fitted(rows, width, None, source, tabbed))
    header = top[titles]
    header = [a or b for a, b in zip(header, numbered_header(len(header)), strict=True)]
    return Table(source, header, _fitted(rows, len(header), sample[titles][1], source, False))


def _filled(grid: Iterable[Row], blank_rows: list[int]) -> Iterator[Row]:
    for row in grid:
        for cell in row[1]:
            if not is_blank(cell):
                yield row
                break
        else:
            blank_rows.append(row[0])


def _noting_blanks(
    rows: Iterable[Row], blank_rows: list[int], first: int, source: Source
) -> Iterator[Row]:
    """In a single column, a blank row is a missing text, and moves the ids of those after it."""
    last = first
    for last, cells in rows:
        yield last, cells
    if count := sum(first < row < last for row in blank_rows):
        source.notes.append(f"blank rows left out: {count:,}")


def _fitted(
    rows: Iterable[Row], width: int, header: list[Any] | None, source: Source, may_trail: bool
) -> Iterator[Row]:
    for row, cells in rows:
        if len(cells) > width and not all(map(is_blank, cells[width:])):
            if not may_trail:
                source.reject(
                    row,
                    f"it has too many fields: {len(cells)}, where {width} are expected",
                    "Put quotes around each text that holds the separator, as a spreadsheet does.",
                )
                continue
            source.notice(row, f"the fields after the first {width} are left out")
        if cells == header and width > 1:  # in a single column, it may well be a text
            source.notice(row, "the header comes again, and is left out")
            continue
        del cells[width:]
        yield row, cells
