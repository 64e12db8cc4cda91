"""The tables that the jobs give: rows of the user's own table, with columns added to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from keras_mpcnn.data.cells import as_text
from keras_mpcnn.data.texts import Texts
from keras_mpcnn.data.writing import distinct_names, unused_name, write_table
from keras_mpcnn.errors import InputError, argument

Result = Mapping[str, Any]
MEMBER_COLUMNS = ("cluster", "representative", "score")  # what `dedupe` adds to a row


def check_top_k(top_k: int | None) -> None:
    if top_k is not None and top_k < 1:
        raise InputError(f"{argument('top_k')} is {top_k}.\nIt must be at least 1.")


@dataclass(frozen=True)
class ResultTable:
    """Each of its rows is one of `source`, by its position in `rows`, and then one of `added`."""

    source: Texts
    rows: Sequence[int]
    added_header: Sequence[str]
    added: Sequence[Sequence[Any]]

    @classmethod
    def with_columns(cls, source: Texts, results: Sequence[Result], names: Sequence[str]) -> Self:
        """One result for each row."""
        header = [unused_name(name, source.header) for name in names]
        return cls(source, range(len(results)), header, [[r[n] for n in names] for r in results])

    @classmethod
    def of_links(cls, left: Texts, right: Texts, links: Sequence[Result], is_ranked: bool) -> Self:
        """A row for each left row's match or lack of one, and one for each of its runners-up."""
        found = [
            (row, own["right_id"], *[rank] * is_ranked, own["score"])
            for row, link in enumerate(links)
            for rank, own in enumerate([link, *link.get("others", ())], 1)
        ]
        return cls._joined(left, right, found, ["rank"] * is_ranked + ["score"])

    @classmethod
    def of_hits(cls, queries: Texts, corpus: Texts, results: Sequence[Sequence[Result]]) -> Self:
        """A row for each hit, and one with empty cells for a query that has none."""
        found: list[tuple[Any, ...]] = []
        for row, hits in enumerate(results):
            ranked = [(row, hit["corpus_id"], n, hit["score"]) for n, hit in enumerate(hits, 1)]
            found += ranked or [(row, None, None, None)]
        return cls._joined(queries, corpus, found, ["rank", "score"])

    @classmethod
    def of_records(cls, records: Sequence[Result], header: Sequence[str]) -> Self:
        """A table that has no source."""
        nothing = Texts([], header=(), cells=[[]])
        return cls(nothing, [0] * len(records), header, [[r[n] for n in header] for r in records])

    @classmethod
    def _joined(
        cls, left: Texts, right: Texts, found: Sequence[tuple[Any, ...]], names: Sequence[str]
    ) -> Self:
        """Each of `found` is a left row, a right row or None, and a value for each name."""
        header, nothing = match_header(right.header, left.header), [None] * len(right.header)
        header += [unused_name(name, [*left.header, *header]) for name in names]
        added = [[*(nothing if at is None else right.cells[at]), *rest] for _, at, *rest in found]
        return cls(left, [row for row, *_ in found], header, added)

    def only(self, places: Sequence[int]) -> Self:
        rows, added = [self.rows[at] for at in places], [self.added[at] for at in places]
        return type(self)(self.source, rows, self.added_header, added)

    def write(self, path: Path | None) -> None:
        rows = zip(self.rows, self.added, strict=True)
        cells = ([*self.source.cells[row], *added] for row, added in rows)
        write_table(path, [*self.source.header, *self.added_header], cells)

    def like(self, source: Any, other: Any = None) -> Any:
        """As the kind of DataFrame that `source` or `other` is, or else as a dict of columns.

        `source` is what the rows were read from. Its index and its types are kept.
        """
        import narwhals

        width = len(self.source.header)
        names = distinct_names([*self.source.header, *self.added_header])
        own_frame, other_frame = _as_frame(source), _as_frame(other)
        columns = {name: [own[at] for own in self.added] for at, name in enumerate(names[width:])}
        if own_frame is None:
            cells = [self.source.cells[row] for row in self.rows]
            columns = {
                n: [own[at] for own in cells] for at, n in enumerate(names[:width])
            } | columns
        if (frame := other_frame if own_frame is None else own_frame) is None:
            return columns
        columns = {name: _of_one_type(values) for name, values in columns.items()}
        new = narwhals.from_dict(columns, backend=frame.implementation)
        if own_frame is not None and width:
            new = own_frame[list(self.rows)].with_columns(*new.iter_columns())
        return new.to_native()


def _as_frame(data: Any) -> Any:
    import narwhals

    frame = narwhals.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(frame, narwhals.Series):
        return frame.alias(frame.name or "text").to_frame()
    return frame if isinstance(frame, narwhals.DataFrame) else None


def match_header(header: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Names for the columns of a match. If one of them is taken, all get a prefix."""
    names, known = list(header), {name.strip().lower() for name in taken}
    while not known.isdisjoint(name.strip().lower() for name in names):
        names = [f"match_{name}" for name in names]
    return names


def _of_one_type(values: list[Any]) -> list[Any]:
    """A column of a workbook may mix numbers and texts, which Polars and Arrow refuse."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) < 2:
        return values
    convert = float if kinds == {int, float} else as_text
    return [None if value is None else convert(value) for value in values]
