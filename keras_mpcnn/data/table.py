"""The one shape that every format is read into: a header and a stream of numbered rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeVar

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError, argument

Row = tuple[int, list[Any]]
"""The number of a row in its source, as the user's editor shows it, and its cells."""

SAMPLE_ROWS = 1000
T = TypeVar("T")


@dataclass
class Source:
    """Where rows come from. It words their errors, and counts what is to be announced."""

    name: str
    skip_bad_rows: bool = False
    unit: str = "line"
    notes: list[str] = field(default_factory=list)
    _skipped: int = 0
    _first_skipped: str = ""
    _oddities: dict[str, tuple[int, int]] = field(default_factory=dict)

    def error(self, problem: str, row: int | None = None) -> InputError:
        place = self.name if row is None else f"{self.name}, {self.unit} {row}"
        return InputError(f"{place}: {problem}")

    def no_rows(self) -> InputError:
        if self._skipped:
            return self.error(f"every row is bad. The first is {self._first_skipped}.\nFix them.")
        return self.error("there are no rows.\nCheck that this is the right data, saved in full.")

    def reject(self, row: int, cause: str) -> None:
        """Refuse a bad row, or count it if the user asked for such rows to be skipped."""
        if not self.skip_bad_rows:
            skip = argument("skip_bad_rows", True)
            raise self.error(f"{cause}.\nFix that {self.unit}, or pass {skip}.", row)
        self._skipped += 1
        self._first_skipped = self._first_skipped or f"{self.unit} {row}: {cause}"

    def notice(self, row: int, oddity: str) -> None:
        """Count something that is no reason to stop, but that the user should hear of."""
        first, count = self._oddities.get(oddity, (row, 0))
        self._oddities[oddity] = first, count + 1

    def announce(self, summary: str) -> None:
        notes = f" ({'; '.join(self.notes)})" if self.notes else ""
        log.info(f"{self.name}: {summary}{notes}")

    def warn(self) -> None:
        """Report the rows that were skipped or noticed."""
        if self._skipped:
            skipped = counted(self._skipped, "bad row")
            log.warning(f"{self.name}: skipped {skipped}. The first is {self._first_skipped}.")
        for oddity, (first, count) in self._oddities.items():
            others = f" and {count - 1:,} more" if count > 1 else ""
            log.warning(f"{self.name}, {self.unit} {first}{others}: {oddity}.")


class Table:
    """Rows that can be read once, with the first of them at hand for detecting columns.

    A row may be shorter than the header: whether that matters depends on the columns chosen.
    `is_in_order` says that the columns are text_a, text_b, label and group, as far as they go.
    """

    def __init__(
        self,
        source: Source,
        header: Sequence[str],
        rows: Iterable[Row],
        *,
        is_in_order: bool = False,
    ) -> None:
        self.source = source
        self.header = list(header)
        self.is_in_order = is_in_order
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
