"""Giving each row of one table its best match in another, or none."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data.writing import as_records
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.blend import logit
from keras_mpcnn.search.index import Index
from keras_mpcnn.search.retrieval import scored_candidates
from keras_mpcnn.tasks import Binary, Task
from keras_mpcnn.tasks.thresholds import check_threshold, match_threshold

_BLOCK = 4000
_GAIN_STEPS = 10_000  # SciPy's solver can loop for ever on fractions, so it gets whole numbers


class Link(TypedDict):
    """The result for one left row. With no match, `right_id` and `row` are None."""

    right_id: int | None  # the match's position in the right table, from 0
    score: float | None  # with no match, the best candidate's. None if there was no candidate
    row: dict[str, Any] | None  # the match's columns


def checked_threshold(task: Task, threshold: float | None, unique: str) -> float:
    """Refuse bad arguments before any table is read, and fill in the default threshold."""
    task.require_match_scores("link")
    if unique not in ("none", "right"):
        raise InputError(
            f"{argument('unique', unique)} is not a rule for linking.\n"
            f"Pass {argument('unique', 'right')} to use each right row once, or leave it out."
        )
    threshold = match_threshold(task) if threshold is None else threshold
    check_threshold(task, threshold)
    return threshold


def link(
    scorer: Scorer, left: Sequence[str], right: Index, threshold: float, unique: str
) -> list[Link]:
    rows, scores = link_candidates(scorer, left, right)
    passes = (rows >= 0) & (scores >= threshold)
    if unique == "right":
        chosen = one_to_one(np.where(passes, rows, -1), _gains(scorer.task, scores, threshold))
    else:
        chosen = np.where(passes[:, 0], rows[:, 0], -1)
    places = np.where(chosen < 0, 0, (rows == chosen[:, None]).argmax(axis=1))
    own_scores = scores[np.arange(len(left)), places]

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
    scorer: Scorer, left: Sequence[str], right: Index
) -> tuple[np.ndarray, np.ndarray]:
    """As `scored_candidates`, but an empty right row is nobody's candidate.

    Tables are full of names and numbers that word vectors miss. So unless dev decided, or the model
    has a transformer, character n-grams choose half of the shortlist.
    """
    is_decided = scorer.trained.matching.blend or scorer.trained.transformer
    rows, scores = scored_candidates(scorer, left, right, ngram_share=None if is_decided else 0.5)
    is_empty = np.array([*(not text.strip() for text in right.texts), True])[rows]
    order = np.argsort(is_empty, kind="stable")
    rows, scores = np.where(is_empty, -1, rows), np.where(is_empty, -np.inf, scores)
    return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)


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
