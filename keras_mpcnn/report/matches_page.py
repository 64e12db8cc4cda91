"""The page of `link --report` and `dedupe --report`, to check a result that has no labels by."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import folded
from keras_mpcnn.jobs.deduplicating import Duplicates
from keras_mpcnn.jobs.linking import Links
from keras_mpcnn.jobs.sure_pairs import PUNCTUATION
from keras_mpcnn.report import plots
from keras_mpcnn.report.page import Page, render, shortened

_PAIRS_A_SIDE, _CLUSTERS, _MEMBERS, _CHARACTERS = 15, 10, 12, 600


class _Row(NamedTuple):
    number: int
    ids: str  # its first cell, if that is no part of its text
    words: list[tuple[str, bool]]  # each with whether the row it is compared with lacks it


class _Pair(NamedTuple):
    one: _Row
    other: _Row
    score: float
    is_matched: bool


def links_page(left: Texts, right: Texts, links: Links) -> Page:
    is_linked = links.chosen >= 0
    partners = np.where(is_linked, links.chosen, links.candidates[:, 0])
    pairs = np.column_stack([np.arange(len(left)), partners])[partners >= 0]
    data = {"rows": len(left), "matched": int(is_linked.sum()), "threshold": links.threshold}
    scores, is_linked = links.scores[partners >= 0], is_linked[partners >= 0]
    shown = _near_threshold(left, right, pairs, scores, is_linked, links.threshold)
    spread = plots.spread(scores, links.threshold)
    return _page(data, spread, shown, left=_name(left), right=_name(right), clusters=None)


def duplicates_page(table: Texts, found: Duplicates) -> Page:
    clusters, members = np.array(found.clusters), defaultdict(list)
    for row, cluster in enumerate(found.clusters):
        members[cluster].append(row)
    groups = sorted((rows for rows in members.values() if len(rows) > 1), key=len, reverse=True)
    data = {"rows": len(table), "matched": sum(map(len, groups)), "threshold": found.threshold}
    data |= {"clusters": len(groups)}

    is_joined = clusters[found.pairs[:, 0]] == clusters[found.pairs[:, 1]]
    shown = _near_threshold(table, table, found.pairs, found.scores, is_joined, found.threshold)
    best = np.full(len(table), -np.inf)
    np.maximum.at(best, found.pairs, found.scores[:, None])
    largest = [(len(rows), _members(table, rows, found)) for rows in groups[:_CLUSTERS]]
    spread = plots.spread(best[np.isfinite(best)], found.threshold)
    return _page(data, spread, shown, left=_name(table), right=None, largest=largest)


def _page(data: dict, spread: plots.Plots, shown: list[list[_Pair]], **more: object) -> Page:
    images = {name: plots.as_image_source(figure) for name, figure in spread.items()}
    return render("matches.html", data, plots=images, above=shown[0], below=shown[1], **more)


def _name(table: Texts) -> str:
    return Path(table.source).name  # a page is passed around, so it names no folder


def _near_threshold(
    left: Texts,
    right: Texts,
    pairs: np.ndarray,
    scores: np.ndarray,
    is_matched: np.ndarray,
    threshold: float,
) -> list[list[_Pair]]:
    """The pairs just above it, and those just below, each nearest first."""
    order = np.argsort(np.abs(scores - threshold), kind="stable")
    sides = order[scores[order] >= threshold], order[scores[order] < threshold]
    return [
        [
            _Pair(_row(left, a, right.texts[b]), _row(right, b, left.texts[a]), score, matched)
            for (a, b), score, matched in zip(
                *(own[side[:_PAIRS_A_SIDE]].tolist() for own in (pairs, scores, is_matched)),
                strict=True,
            )
        ]
        for side in sides
    ]


def _members(table: Texts, rows: Sequence[int], found: Duplicates) -> list[_Row]:
    head = found.representatives[rows[0]]
    shown = [head, *(row for row in rows if row != head)][:_MEMBERS]
    return [_row(table, row, table.texts[head]) for row in shown]


def _row(table: Texts, row: int, compared_with: str) -> _Row:
    known = {form for word in compared_with.split() for form in (_bare(word), *_parts(word))}
    words = shortened(table.texts[row], _CHARACTERS).split()
    ids = "" if 0 in table.text_positions else shortened(str(table.cells[row][0] or ""), 40)
    return _Row(row, ids, [(w, _bare(w) not in known and not _parts(w) <= known) for w in words])


def _parts(word: str) -> set[str]:
    """So that "555-0114" is the same as "555 0114"."""
    return set(PUNCTUATION.split(folded(word))) - {""}


def _bare(word: str) -> str:
    return PUNCTUATION.sub("", folded(word))
