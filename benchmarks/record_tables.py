"""Tables whose true matches are known, whole or with most of those taken out."""

import csv
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Self

from scipy.cluster.hierarchy import DisjointSet

from benchmarks.experiments import data_file

Row = dict[str, str]
Pair = tuple[int, int]  # row numbers: one of each table, or two of the only one, the lower first

_CATALOGUES = {
    "restaurants": ("fodors", "zagats"),
    "walmart-amazon": ("walmart", "amazon"),
    "amazon-google": ("amazon", "google"),
}
NAMES = ("people-link", "people-dedupe", *_CATALOGUES)


@dataclass(frozen=True)
class Tables:
    """Two tables to link or, with no `right`, one to deduplicate. A row starts with its id."""

    left: list[Row]
    right: list[Row] | None
    matches: set[Pair]
    unique: str = "none"

    @classmethod
    def named(cls, name: str) -> Self:
        if name in _CATALOGUES:
            left, right = (_rows(f"{name}/{side}.csv") for side in _CATALOGUES[name])
            lefts, rights = ({row["id"]: at for at, row in enumerate(t)} for t in (left, right))
            ids = (row.values() for row in _rows(f"{name}/matches.csv"))
            return cls(left, right, {(lefts[a], rights[b]) for a, b, _ in ids}, "right")
        if name == "people-dedupe":
            rows = _rows("people/dataset3.csv")
            people = _people(rows).values()
            return cls(rows, None, {pair for own in people for pair in combinations(own, 2)})
        left, right = (_rows(f"people/dataset4{side}.csv") for side in "ab")
        partners = _people(right)
        return cls(left, right, {(a, partners[key][0]) for key, (a,) in _people(left).items()})

    def with_share_of_matches(self, share: float, seed: int = 0) -> Self:
        """The other matches lose a row: in one table the later one, and in two either by turns.

        Of two tables, only rows with a known match are kept, since many others have an unknown one.
        """
        if share == 1:
            return self
        offset = len(self.left) if self.right else 0
        linked = DisjointSet(row for a, b in self.matches for row in (a, b + offset))
        for a, b in self.matches:
            linked.merge(a, b + offset)
        groups = sorted(map(sorted, linked.subsets()))
        random.Random(seed + 1).shuffle(groups)
        dropped: set[int] = set()
        for turn, rows in enumerate(groups[round(share * len(groups)) :]):
            dropped.update([r for r in rows if (r < offset) == turn % 2] if offset else rows[1:])

        def places(table: list[Row], start: int) -> dict[int, int]:
            kept = (row for row in range(len(table)) if row + start not in dropped)
            known = (row for row in kept if not offset or row + start in linked)
            return {old: new for new, old in enumerate(known)}

        lefts, rights = places(self.left, 0), places(self.right or self.left, offset)
        return replace(
            self,
            left=[self.left[row] for row in lefts],
            right=self.right and [self.right[row] for row in rights],
            matches={(lefts[a], rights[b]) for a, b in self.matches if a in lefts and b in rights},
        )

    def f1(self, found: set[Pair]) -> float:
        return 2 * len(found & self.matches) / max(len(found) + len(self.matches), 1)


def generated_people(count: int) -> Tables:
    """Each field comes from another of the people, in both of the forms that the tables give it."""
    people, draw = Tables.named("people-link"), random.Random(0)
    pairs, fields = sorted(people.matches), [*people.left[0]][1:]
    sides: tuple[list[Row], list[Row]] = [], []
    for number in range(count):
        donors = draw.choices(pairs, k=len(fields))
        for side, (rows, table) in enumerate(
            zip(sides, (people.left, people.right or []), strict=True)
        ):
            cells = {name: table[own[side]][name] for name, own in zip(fields, donors, strict=True)}
            rows.append({"rec_id": f"{'ab'[side]}{number}", **cells})
    return Tables(*sides, {(row, row) for row in range(count)})


def generated_products(count: int) -> Tables:
    """The real matches many times over. Each copy gets a made-up brand, and other numbers."""
    products, draw = Tables.named("amazon-google"), random.Random(0)
    sides: tuple[list[Row], list[Row]] = [], []
    for number, match in enumerate(draw.choices(sorted(products.matches), k=count)):
        brand = "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aeiou") for _ in range(3))
        digits = str.maketrans("0123456789", "".join(draw.sample("0123456789", 10)))
        for rows, table, at in zip(
            sides, (products.left, products.right or []), match, strict=True
        ):
            title = f"{brand} {table[at]['title'].translate(digits)}"
            rows.append(table[at] | {"id": str(number), "title": title})
    draw.shuffle(sides[1])
    matches = {(int(row["id"]), place) for place, row in enumerate(sides[1])}
    return Tables(*sides, matches, "right")


def written(path: Path, rows: Sequence[Row]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([[*rows[0]], *(row.values() for row in rows)])
    return path


def texts_of(rows: Sequence[Row]) -> list[str]:
    return [" ".join(filter(None, [*row.values()][1:])) for row in rows]


def _rows(name: str) -> list[Row]:
    with data_file(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, skipinitialspace=True))


def _people(rows: Sequence[Row]) -> dict[str, list[int]]:
    """Each person's rows. The number in an id such as rec-552-dup-3 says who it is."""
    people = defaultdict(list)
    for at, row in enumerate(rows):
        people[row["rec_id"].split("-")[1]].append(at)
    return people
