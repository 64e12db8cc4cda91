"""Giving each row of one table its best match in another, or none."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data.writing import as_records
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.trial_run import TrialRun
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Binary, Task
from keras_mpcnn.tasks.metrics import best_cut, logit
from keras_mpcnn.tasks.thresholds import check_threshold

_BLOCK = 4000
_MAX_CANDIDATES = 2_000_000  # in one round of longer shortlists
_GAIN_STEPS = 10_000  # SciPy's solver can loop for ever on fractions, so it gets whole numbers
_WITH_NO_MATCH = 0.15  # rows to link that have no match, for each one that has


class Link(TypedDict):
    """The result for one left row. With no match, `right_id` and `row` are None."""

    right_id: int | None  # the match's position in the right table, from 0
    score: float | None  # with no match, the best candidate's. None if there was no candidate
    row: dict[str, Any] | None  # the match's columns


def checked_threshold(trained: TrainedModel, threshold: float | None, unique: str) -> float:
    """Refuse bad arguments before any table is read, and fill in the default threshold."""
    task = trained.task
    task.require_match_scores("link")
    if unique not in ("none", "right"):
        raise InputError(
            f"{argument('unique', unique)} is not a rule for linking.\n"
            f"Pass {argument('unique', 'right')} to use each right row once, or leave it out."
        )
    threshold = trained.thresholds["link"] if threshold is None else threshold
    check_threshold(task, threshold)
    return threshold


def fitted_threshold(found: TrialRun) -> float:
    """By F1. A query also stands for a row with no match, which gets its best wrong candidate."""
    queries = np.arange(len(found.scores))
    best = found.scores.argmax(axis=1)
    best_wrong = np.where(found.is_right, -np.inf, found.scores).max(axis=1)
    has_right = found.is_right.any(axis=1)
    return best_cut(
        np.r_[found.scores[queries, best], best_wrong],
        np.r_[found.is_right[queries, best], np.zeros(len(queries), bool)],
        np.r_[np.ones(len(queries)), _WITH_NO_MATCH * has_right],
    )


def link(
    scorer: Scorer, left: Sequence[str], right: Retriever, threshold: float, unique: str
) -> list[Link]:
    rows, scores = link_candidates(scorer, left, right)
    passes = (rows >= 0) & (scores >= threshold)
    if unique == "right":
        chosen = one_to_one(np.where(passes, rows, -1), _gains(scorer.task, scores, threshold))
    else:
        chosen = np.where(passes[:, 0], rows[:, 0], -1)
    places = np.where(chosen < 0, 0, (rows == chosen[:, None]).argmax(axis=1))
    own_scores = scores[np.arange(len(left)), places]
    if unique == "right":
        outbid = np.flatnonzero(passes[:, 0] & (chosen < 0))
        taken = set(chosen.tolist())
        for row, match, score in _free_matches(scorer, left, outbid, right, taken, threshold):
            chosen[row], own_scores[row] = match, score

    _announce(chosen >= 0, passes[:, 0], threshold)
    cells = (right.table.cells[row] for row in chosen[chosen >= 0].tolist())
    records = as_records(right.table.header, cells)
    return [
        {
            "right_id": None if row < 0 else row,
            "score": None if score == -np.inf else score,
            "row": None if row < 0 else next(records),
        }
        for row, score in zip(chosen.tolist(), own_scores.tolist(), strict=True)
    ]


def link_candidates(
    scorer: Scorer, left: Sequence[str], right: Retriever, size: int = SHORTLIST
) -> tuple[np.ndarray, np.ndarray]:
    """As `Retriever.scored`, but a right row that is too sparse is nobody's candidate."""
    rows, scores = right.scored(scorer, left, size)
    is_empty = ~np.append(right.can_match, False)[rows]
    order = np.argsort(is_empty, kind="stable")
    rows, scores = np.where(is_empty, -1, rows), np.where(is_empty, -np.inf, scores)
    return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)


def _free_matches(
    scorer: Scorer,
    left: Sequence[str],
    outbid: np.ndarray,
    right: Retriever,
    taken: set[int],
    threshold: float,
) -> Iterator[tuple[int, int, float]]:
    """A right row and its score for each left row whose shortlist was all taken, best first.

    Copies and near copies crowd each other out of a shortlist. So a candidate stands for all rows
    with its text, and a shortlist that holds nothing but matches is made longer.
    """
    waiting, free = defaultdict[str, deque[int]](deque), defaultdict[str, deque[int]](deque)
    for row in outbid.tolist():
        waiting[left[row]].append(row)
    for row, text in enumerate(right.texts if waiting else ()):
        if row not in taken:
            free[text].append(row)
    queries, size = [*waiting], SHORTLIST
    while queries and any(free.values()):
        rows, scores = link_candidates(scorer, queries, right, size)
        passes = (rows >= 0) & (scores >= threshold)
        for query, place in np.argwhere(passes)[np.argsort(-scores[passes], kind="stable")]:
            lefts, rights = waiting[queries[query]], free[right.texts[rows[query, place]]]
            while lefts and rights:
                yield lefts.popleft(), rights.popleft(), scores[query, place]
        may_have_more = passes[:, -1] & (size < len(right.texts))
        queries = [q for q, more in zip(queries, may_have_more, strict=True) if more and waiting[q]]
        size *= 4
        if len(queries) * size > _MAX_CANDIDATES:
            break


def one_to_one(rows: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Each left row's choice among its `rows`, or -1: none twice, and the largest total gain.

    The solver's time grows faster than its input, so it gets a block of rows at a time. Rivals for
    the same right rows share a block if they fit, and otherwise the surest of them choose first.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count, chosen = len(rows), np.full(len(rows), -1)
    lefts, places = np.nonzero(rows >= 0)
    size = count + rows.max(initial=0) + 1
    graph = coo_array((np.ones(len(lefts)), (lefts, count + rows[lefts, places])), (size, size))
    rivals = connected_components(graph, directed=False)[1][:count]
    order = np.lexsort((-gains.max(axis=1), rivals))
    for block in np.split(order, range(_BLOCK, count, _BLOCK)):
        free = np.where(np.isin(rows[block], chosen), -1, rows[block])
        if (free >= 0).any():
            chosen[block] = _best_assignment(free, gains[block])
    return chosen


def _best_assignment(rows: np.ndarray, gains: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    lefts, places = np.nonzero(rows >= 0)
    rights, columns = np.unique(rows[lefts, places], return_inverse=True)
    gains, everyone = gains[lefts, places], np.arange(len(rows))
    costs = 1 + np.round(_GAIN_STEPS * (1 - gains / max(gains.max(), 1e-12)))
    # Each left row also has a column of its own, a little dearer than any match, that means none.
    costs = np.r_[costs, np.full(len(rows), _GAIN_STEPS + 2)]
    ends = np.array([np.r_[lefts, everyone], np.r_[columns, len(rights) + everyone]], np.int32)
    chosen = min_weight_full_bipartite_matching(csr_array((costs, ends)))[1]
    return np.r_[rights, np.full(len(rows), -1)][chosen]


def _gains(task: Task, scores: np.ndarray, threshold: float) -> np.ndarray:
    """By how much each score clears the threshold. Probabilities are compared by their log-odds."""
    if isinstance(task, Binary):
        return logit(scores, 1e-15) - logit(threshold, 1e-15)
    return scores - max(threshold, task.score_range[0])


def _announce(is_linked: np.ndarray, has_match: np.ndarray, threshold: float) -> None:
    outbid = np.sum(has_match & ~is_linked)
    log.info(
        f"Linked {is_linked.sum():,} of {len(is_linked):,} rows, with a score of {threshold:.3g} "
        f"or more. To change that, pass {argument('threshold')}."
        + f" For {outbid:,} others, every such match went to another row."
        * bool(outbid)
    )
