"""The one shape that every format is read into: a header and a stream of numbered rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError, argument

Row = tuple[int, list[Any]]
"""The number of a row in its source, as the user's editor shows it, and its cells."""

SAMPLE_ROWS = 1000
T = TypeVar("T")


class NoRowsError(InputError):
    """The data is empty. Scoring gives an empty result for that, if the data is in memory."""


class Provenance(NamedTuple):
    """What a later message needs to point into the source of data that has been read."""

    rows: Sequence[int]
    unit: str = "row"
    unfilled_label: str | None = None  # the name of a column of labels that holds none


@dataclass
class Source:
    """The file or object that rows come from. It words their errors and collects their warnings.

    Attributes:
        name: What messages call it.
        skip_bad_rows: Whether `reject` counts a row, in place of raising an error.
        unit: What a row's number counts: "line", "row" or "record".
        is_in_memory: Whether it is a Python object, whose rows are numbered from 1 with no gaps.
        notes: Remarks on how it was read, which `announce` adds to its line.
        doubts: Warnings about how it was read, which `announce` gives after that line.
        class_columns: The columns that declare their classes, where no value means "unlabelled".
    """

    name: str
    skip_bad_rows: bool = False
    unit: str = "line"
    is_in_memory: bool = False
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    class_columns: set[str] = field(default_factory=set)
    _skipped: list[int] = field(default_factory=list)
    _first_skipped: str = ""
    _noticed: dict[str, tuple[int, int, int]] = field(default_factory=dict)  # first, last, count

    def error(self, problem: str, row: int | None = None) -> InputError:
        place = self.name if row is None else f"{self.name}, {self.unit} {row}"
        return InputError(f"{place}: {problem}")

    def no_rows(self) -> InputError:
        if self._skipped:
            return self.error(f"every row is bad. The first is {self._first_skipped}.\nFix them.")
        advice = "Check that this is the right data, saved in full."
        return NoRowsError(f"{self.name}: there are no rows.\n{advice}")

    def reject(self, row: int, cause: str, advice: str | None = None) -> None:
        """Refuse a bad row, or count it if the user asked for such rows to be skipped."""
        if not self.skip_bad_rows:
            skip = argument("skip_bad_rows", True)
            advice = advice or f"Fix that {self.unit}, or pass {skip}."
            raise self.error(f"{cause}.\n{advice}", row)
        self._skipped.append(row)
        self._first_skipped = self._first_skipped or f"{self.unit} {row}: {cause}"

    def with_placeholders(self, values: list[T], placeholder: T) -> list[T]:
        """The values of the good rows, with one for each skipped row, so that positions hold."""
        skipped, good = set(self._skipped), iter(values)
        rows = range(1, len(values) + len(skipped) + 1)
        return [placeholder if row in skipped else next(good) for row in rows]

    def notice(self, row: int, problem: str) -> None:
        """Count a row whose problem is no reason to stop, but is worth a warning."""
        first, last, count = self._noticed.get(problem, (row, -1, 0))
        self._noticed[problem] = first, row, count + (row != last)

    def announce(self, summary: str) -> None:
        """Log how the source is read: the summary, the notes, and any doubts."""
        notes = f" ({'; '.join(self.notes)})" if self.notes else ""
        log.info(f"{self.name}: {summary}{notes}")
        for doubt in dict.fromkeys(self.doubts):
            log.warning(f"{self.name}: {doubt}")

    def warn(self) -> None:
        """Log the rows that were skipped or noticed."""
        if self._skipped:
            skipped = counted(len(self._skipped), "bad row")
            log.warning(f"{self.name}: skipped {skipped}. The first is {self._first_skipped}.")
        for problem, (first, _, count) in self._noticed.items():
            total = f" ({count:,} rows in all)" if count > 1 else ""
            log.warning(f"{self.name}, {self.unit} {first}: {problem}{total}.")


class Table:
    """A header, and `rows` that can be read once. `sample` holds the first, to detect columns.

    A row may be shorter than the header: whether that matters depends on the columns chosen.
    `is_in_order` says that the columns are text_a, text_b, label and group, as far as they go.
    `has_columns` is false for plain lines of text.
    """

    def __init__(
        self,
        source: Source,
        header: Sequence[str],
        rows: Iterable[Row],
        *,
        is_in_order: bool = False,
        has_columns: bool = True,
    ) -> None:
        self.source = source
        self.header = list(header)
        self.is_in_order = is_in_order
        self.has_columns = has_columns
        self.sample, self.rows = peek(rows)
        if not self.sample:
            raise source.no_rows()


def peek(items: Iterable[T]) -> tuple[list[T], Iterator[T]]:
    """The first items, and an iterator that still gives them all."""
    items = iter(items)
    first = list(islice(items, SAMPLE_ROWS))
    return first, chain(first, items)


def numbered_header(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A count with its noun: "1 pair", "1,200 pairs"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
