"""What kind of value a column holds, judged from its name and its first rows."""

from collections.abc import Callable
from functools import cached_property

from keras_mpcnn.data import names
from keras_mpcnn.data.cells import as_number, as_text, folded, is_code, is_date_or_address
from keras_mpcnn.data.table import Table

_ENOUGH_CHARACTERS = 200  # to tell what kind of value a cell holds


class Profile:
    """One column's first values, with tests of whether they are texts, ids, numbers or classes."""

    def __init__(self, table: Table, position: int) -> None:
        self.position = position
        self.name = table.header[position]
        cells = [cells[position] if position < len(cells) else "" for _, cells in table.sample]
        self._by_row = [
            "" if isinstance(cell, list | dict) else folded(as_text(cell)[:_ENOUGH_CHARACTERS])
            for cell in cells
        ]
        self.values = list(filter(None, self._by_row))
        self.distinct = len(set(self.values))
        self.is_sparse = 2 * len(self.values) < len(table.sample)

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(value)) for value in self.values) > len(self.values)

    def restates(self, classes: "Profile") -> bool:
        """Whether this column has one value for each value of another, in which those repeat."""
        together = {pair for pair in zip(self._by_row, classes._by_row, strict=True) if all(pair)}
        repeats = 0 < 2 * classes.distinct <= len(classes.values)
        return (
            repeats and self is not classes and self.distinct == len(together) == classes.distinct
        )

    @cached_property
    def is_numeric(self) -> bool:
        return self.mostly(lambda value: as_number(value) is not None)

    @cached_property
    def is_id(self) -> bool:
        if names.is_id(self.name) or self.mostly(is_date_or_address):
            return True
        if not self.values or self.distinct < 0.95 * len(self.values):
            return False
        if not self.is_numeric:
            return self.mostly(is_code)
        if self.has_fractions:
            return False
        numbers = [number for number in map(as_number, self.values) if number is not None]
        # A few distinct small numbers may be grades, unless they count the rows.
        counts_rows = self.position == 0 and len(numbers) > 2 and numbers == sorted(numbers)
        return counts_rows or len(numbers) > 30 or min(numbers) > 100

    @property
    def has_fractions(self) -> bool:
        return any(number and not number.is_integer() for number in map(as_number, self.values))

    @property
    def is_text(self) -> bool:
        has_words = not set(self.values) <= {"true", "false"}
        return has_words and not self.is_numeric and not self.is_id

    @property
    def is_classes(self) -> bool:
        is_few = self.distinct <= min(100, max(5, len(self.values) // 2))
        return is_few and self.mostly(lambda value: len(value.split()) <= 3)


def profiles_of(table: Table) -> list[Profile]:
    return [Profile(table, position) for position in range(len(table.header))]


def named(role: str, columns: list[Profile]) -> list[Profile]:
    return [column for column in columns if names.means(role, column.name)]
