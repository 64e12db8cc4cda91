"""Finding the pairs that tables label themselves, since the answer there is plain.

A row's neighbours are ordered by spelling. Those before a steep fall in likeness, the *gap*, are
its matches, and those just after it are near misses. A row is *sure* if chance seldom gives a gap
like its own. What chance gives is read from the same tables, one step further down each list.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from keras_mpcnn.retrieval.ngrams import NgramIndex
from keras_mpcnn.retrieval.retriever import is_large

_MAX_ROWS = 5000  # that are looked at. Each is compared with the whole table
_LARGEST_CLUSTER, _NEAR_MISSES, _RIVALS = 20, 3, 2
_LEAST_GAP, _WIDE_GAP = 0.2, 0.4
_SURE_FOR_EACH_BY_CHANCE = 6
# Either shows that there are matches at all. In catalogues that share no product, 1 to 2% of the
# rows have a wide gap to a sibling, and a gap is up to 8 times as common as one step further down.
_SHARE_WITH_WIDE_GAP, _FAR_BEYOND_CHANCE = 0.03, 12
PUNCTUATION = regex.compile(r"[\p{P}\p{S}]")


@dataclass(frozen=True)
class Neighbourhood:
    """A row's text, and the texts on each side of its gap."""

    text: str
    matches: list[str]
    near_misses: list[str]
    rivals: list[str]  # the near misses of its match, in the row's own table
    is_sure: bool


class _Nearest(NamedTuple):
    """Two arrays [queries, size], nearest first. An empty place has the row -1 and the cosine 0."""

    rows: np.ndarray
    cosines: np.ndarray


def across(left: Sequence[str], right: Sequence[str]) -> list[Neighbourhood]:
    """For a sample of the smaller table's rows. A gap counts as far as the other row agrees."""
    left, right = sorted([left, right], key=len)
    asked, bare_left, bare_right = _sample(len(left)), _bare(left), _bare(right)
    ours = _nearest(NgramIndex(bare_right), [bare_left[row] for row in asked], 1 + _NEAR_MISSES)
    met, places = np.unique(ours.rows[:, :2], return_inverse=True)
    back = _nearest(NgramIndex(bare_left), [bare_right[row] for row in met], 1 + _RIVALS)
    theirs = _Nearest(*(values[places.reshape(-1, 2)] for values in back))

    from_right = np.where(theirs.rows[..., 0] == asked[:, None], _gaps(theirs.cosines)[..., 0], 0)
    gaps, by_chance = np.minimum(_gaps(ours.cosines)[:, :2], from_right).T
    return [
        Neighbourhood(
            left[row], _texts(right, near[:1]), _texts(right, near[1:]), _texts(left, own[1:]), sure
        )
        for row, near, own, sure in zip(
            asked, ours.rows, theirs.rows[:, 0], _are_sure(gaps, by_chance), strict=True
        )
    ]


def within(texts: Sequence[str]) -> list[Neighbourhood]:
    """For a sample of the rows of one table, in which a row may have several matches."""
    asked, bare = _sample(len(texts)), _bare(texts)
    rows, cosines = _nearest(
        NgramIndex(bare), [bare[row] for row in asked], 2 * _LARGEST_CLUSTER + 1, asked
    )
    falls = _gaps(cosines)
    sizes = 1 + np.diff(cosines[:, : _LARGEST_CLUSTER + 1]).argmin(axis=1)
    further = np.take_along_axis(falls, sizes[:, None] + np.arange(_LARGEST_CLUSTER), 1)
    are_sure = _are_sure(falls[:, :_LARGEST_CLUSTER].max(axis=1), further.max(axis=1))
    return [
        Neighbourhood(
            texts[row],
            _texts(texts, near[:size]),
            _texts(texts, near[size : size + _NEAR_MISSES]),
            [],
            sure,
        )
        for row, near, size, sure in zip(asked, rows, sizes, are_sure, strict=True)
    ]


def _gaps(cosines: np.ndarray) -> np.ndarray:
    """Each fall, as a share of the room above it: a fall among near copies is worth more."""
    return (cosines[..., :-1] - cosines[..., 1:]) / (1.1 - cosines[..., 1:])


def _are_sure(gaps: np.ndarray, by_chance: np.ndarray) -> list[bool]:
    """The largest gaps, for as long as they far outnumber those that chance gives."""
    cuts = np.sort(gaps[gaps >= _LEAST_GAP])[::-1]
    reached_by_chance = len(by_chance) - np.searchsorted(np.sort(by_chance), cuts)
    reached = np.arange(1, len(cuts) + 1)
    has_matches = np.mean(gaps >= _WIDE_GAP) >= _SHARE_WITH_WIDE_GAP or np.any(
        reached >= _FAR_BEYOND_CHANCE * (reached_by_chance + 1)
    )
    passing = cuts[has_matches & (reached >= _SURE_FOR_EACH_BY_CHANCE * reached_by_chance)]
    return (gaps >= passing.min(initial=np.inf)).tolist()


def _nearest(
    index: NgramIndex, queries: Sequence[str], size: int, own_rows: np.ndarray | None = None
) -> _Nearest:
    embedded = index.embed(queries)
    rows = index.nearest(embedded, size + 2, is_large(len(queries), len(index)))
    if own_rows is not None:
        rows[rows == own_rows[:, None]] = -1
    cosines = index.cosines(embedded, rows)
    order, padding = np.lexsort((rows, -cosines)), [(0, 0), (0, size)]
    rows, cosines = (np.take_along_axis(values, order, 1) for values in (rows, cosines))
    return _Nearest(
        np.pad(rows, padding, constant_values=-1)[:, :size], np.pad(cosines, padding)[:, :size]
    )


def _sample(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_MAX_ROWS]


def _bare(texts: Sequence[str]) -> list[str]:
    return [PUNCTUATION.sub("", text) for text in texts]


def _texts(table: Sequence[str], rows: np.ndarray) -> list[str]:
    return [table[row] for row in rows.tolist() if row >= 0]
