"""What a user can say about a table, in place of what we would detect."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypedDict

Column = str | int
ROLES = ("text_a", "text_b", "label", "group")


class PairColumns(TypedDict, total=False):
    """The keyword arguments of every public function that reads pairs. See `ReadOptions`."""

    text_a: Column | None
    text_b: Column | None
    label: Column | None
    group: Column | None
    skip_bad_rows: bool


class TextColumn(TypedDict, total=False):
    """The keyword arguments of every public function that reads single texts."""

    text: Column | None
    skip_bad_rows: bool


@dataclass(frozen=True)
class ReadOptions:
    """Each column is a name, or a number from 1. One that is left out is detected."""

    text_a: Column | None = None
    text_b: Column | None = None
    label: Column | None = None
    group: Column | None = None
    skip_bad_rows: bool = False

    @property
    def columns(self) -> dict[str, Column]:
        """The columns that were given, by their role."""
        return {role: getattr(self, role) for role in ROLES if getattr(self, role) is not None}

    def with_defaults(self, *columns: Column) -> Self:
        """These options, with `columns` in the order of `ROLES` wherever they give none."""
        chosen: dict[str, Any] = dict(zip(ROLES, columns, strict=False)) | self.columns
        return replace(self, **chosen)


DETECT = ReadOptions()
