"""Finding the table in a grid of cells, which may have titles above it, blank rows, no header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high, mode
from typing import Any

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import (
    as_number,
    as_text,
    folded,
    is_blank,
    is_code,
    is_date_or_address,
    quoted,
)
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.table import Row, Source, Table, counted, numbered_header, peek
from keras_mpcnn.errors import argument

_MAX_TITLE_ROWS = 20
_MAX_TITLES_ABOVE_A_COLUMN = 5
_SENTENCE = re.compile(r".+ .+[.!]|.+[。！？]", re.DOTALL)


@dataclass(frozen=True)
class Start:
    """How many title rows come before the table, and whether its first row is a header.

    `doubt` is a warning for the user, where that could not be told for certain.
    """

    titles: int
    has_header: bool
    doubt: str | None = None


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


def find_start(
    top: list[list[str]], numbers: Sequence[int], options: ReadOptions, is_usual: bool = True
) -> Start:
    """Find the start of a table, from its first rows that are not blank and their line numbers.

    `is_usual` says that such a source mostly has a header: a CSV file does, and a pipe does not.
    """
    simplified = set(map(names.simplified, options.expected_names))
    expected = {name for name in simplified if name and not name.isdecimal()}
    if max(map(_fill, top)) == 1:
        texts = [next(filter(None, row)) for row in top]
        return _start_of_column(texts, numbers, expected, options.header, is_usual)

    needed = min(2, median_high(map(_fill, top)))
    titles = next(at for at, row in enumerate(top) if _fill(row) >= needed)
    if options.header is False:
        return Start(titles, False)
    for at, row in enumerate(top[:_MAX_TITLE_ROWS]):
        is_header = _fill(row) >= needed and _has_known_names(row, expected)
        if is_header and all(_could_be_title(above, row) for above in top[:at]):
            return Start(at, True)
    if options.header or _stands_out(top[titles], top[titles + 1 :]):
        return Start(titles, True)
    first = [cell for cell in top[titles] if cell]
    is_data = any(_is_value(cell) or _SENTENCE.fullmatch(cell) for cell in first)
    return Start(titles, False, None if is_data else taken_as_data(first[0]))


def _start_of_column(
    texts: list[str],
    numbers: Sequence[int],
    expected: set[str],
    header: bool | None,
    is_usual: bool,
) -> Start:
    """In a single column, only its wording and the blank lines tell a header from a text."""
    if header is False:
        return Start(0, False)
    titles = _titles_above_column(texts, numbers)
    rows = list(range(min(len(texts), _MAX_TITLES_ABOVE_A_COLUMN + 1)))
    if len(texts) > 1 and numbers[1] > numbers[0] + 1:  # a title may be a word like "Tickets"
        rows[:2] = 1, 0
    for at in rows:
        name, is_first = texts[at], at in (0, rows[0], titles)
        if names.simplified(name) in expected:
            return Start(at, True)
        # In a list of single words, "title" is one of them. So is "Feedback" among subject lines.
        could_be_here = (is_first and is_usual) or _are_phrases(texts[at + 1 :])
        if names.is_text_header(name) and could_be_here:
            is_certain = header or name == "text" or is_first
            return Start(at, True, None if is_certain else _taken_as_header(name))
    if header:
        return Start(_guess_start_of_column(texts, titles, True).titles, True)
    return _guess_start_of_column(texts, titles, is_usual)


def _guess_start_of_column(texts: list[str], titles: int, is_usual: bool) -> Start:
    """With no familiar name to go by, every choice comes with a warning where it could be wrong."""

    def is_likely(at: int) -> bool:
        is_name = names.could_name_texts(texts[at]) or texts[at] == "0"  # as pandas writes it
        return is_name and _are_phrases(texts[at + 1 :])

    def is_possible(at: int) -> bool:
        return _stands_out([texts[at]], [[text] for text in texts[at + 1 :]])

    if titles > 1 and not is_likely(titles):  # likelier a missing text than a long title
        titles = 0
    is_set_off = bool(titles)
    if not titles and not is_likely(0):  # titles with no blank line under them
        rows = range(1, min(len(texts), 3))
        likely = (at for at in rows if is_likely(at) and not _SENTENCE.fullmatch(texts[0]))
        titles = next(likely, 0)
    name = texts[titles]
    if is_usual:
        has_header = is_likely(titles) or is_possible(titles)
        return Start(titles, has_header, (_taken_as_header if has_header else taken_as_data)(name))
    if is_likely(titles) and (is_set_off or not titles):
        return Start(titles, True, _taken_as_header(name))
    is_one_word = " " not in name and len(texts) > titles + 3 and is_possible(titles)
    return Start(0, False, taken_as_data(name) if is_likely(titles) or is_one_word else None)


def _titles_above_column(texts: list[str], numbers: Sequence[int]) -> int:
    """A blank line sets titles off from the table, unless there are many blank lines."""
    most = min(len(texts) - 2, _MAX_TITLES_ABOVE_A_COLUMN)
    gaps = [at for at in range(1, len(texts)) if numbers[at] > numbers[at - 1] + 1]
    titles = max((at for at in gaps if at <= most), default=0) if len(gaps) <= 2 else 0
    while titles < most and _is_remark(texts[titles]):
        titles += 1
    return titles


def _taken_as_header(name: str) -> str:
    return (
        f"{quoted(name)} is taken for the column's name, and is not one of the texts. "
        f"If it is a text, pass {argument('header', False)}; if not, {argument('header', True)}."
    )


def taken_as_data(cell: str) -> str:
    return (
        f"no header was found, so the row with {quoted(cell)} is read as data. If it is the "
        f"header, pass {argument('header', True)}; if not, {argument('header', False)}."
    )


def _are_phrases(texts: Sequence[str]) -> bool:
    return 2 * sum(" " in text or not text.isascii() for text in texts) > len(texts)


def _fill(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _is_remark(text: str) -> bool:
    return text.startswith("#") or text.endswith(":")


def _is_value(cell: str) -> bool:
    return as_number(cell) is not None or is_date_or_address(folded(cell))


def _could_be_title(row: list[str], header: list[str]) -> bool:
    return _is_remark(row[0]) or _fill(row) < _fill(header) or len(row) != len(header)


def _has_known_names(row: list[str], expected: set[str]) -> bool:
    short = [cell for cell in row if 0 < len(cell) < 100]
    if any(names.simplified(cell) in expected for cell in short):
        return True
    if any(as_number(cell) is not None for cell in short):
        return [cell for cell in row if cell] == list(map(str, range(max(2, _fill(row)))))  # pandas
    return sum(map(names.is_known, short)) >= min(2, _fill(row))


def _stands_out(first: list[str], body: list[list[str]]) -> bool:
    """Whether a row of names that we don't know differs from the rows below as a header does."""
    if any(map(_is_value, first)):
        return False
    columns = [
        (name, values)
        for at, name in enumerate(first)
        if name and (values := [folded(row[at]) for row in body if at < len(row) and row[at]])
    ]
    if any(_is_a_name_for(name, values) for name, values in columns):
        return True
    if any(map(_SENTENCE.fullmatch, first)):
        return False
    is_terse = all(len(name.split()) <= 2 and len(name) <= 30 for name in first)
    texts = [(name, values) for name, values in columns if median_high(map(len, values)) >= 15]
    is_shorter = bool(texts) and all(_is_shorter(name, values) for name, values in texts)
    # A word above numbers is not enough: it could be a first row with a mistyped label.
    if any(_is_of_another_kind(name, values) for name, values in columns):
        return is_terse or is_shorter
    return is_terse and (is_shorter or any(map(names.is_known, first)))


def _is_a_name_for(name: str, values: list[str]) -> bool:
    """Any word above dates or addresses, "Ticket no." above codes, or "Rating" above numbers."""
    if sum(map(is_date_or_address, values)) >= 0.9 * len(values):
        return not any(map(str.isdigit, name))
    is_measure = len(name) > 1 and (names.hints_at_label(name) or names.is_aside(name))
    if is_measure and all(as_number(value) is not None for value in values):
        return True
    is_id = names.is_id(name) or names.is_id("".join(names.words(name)[-1:])) or "#" in name
    return is_id and not is_code(name) and all(map(is_code, values))


def _is_of_another_kind(name: str, values: list[str]) -> bool:
    """A word above numbers, or a word above classes that is not one of them."""
    if 2 * sum(as_number(value) is not None for value in values) > len(values):
        return True
    return 2 * len(set(values)) <= len(values) and folded(name) not in values


def _is_shorter(name: str, values: list[str]) -> bool:
    return sum(len(value) > len(name) for value in values) >= 0.9 * len(values)
