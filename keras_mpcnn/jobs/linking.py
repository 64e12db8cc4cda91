"""Giving each row of one table its best match in another, or none."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Texts
from keras_mpcnn.data.writing import as_records
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.candidates import Candidates
from keras_mpcnn.jobs.constraints import Constraints
from keras_mpcnn.jobs.trial_run import TrialRun
from keras_mpcnn.retrieval.bound import Bound
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever, in_job_parts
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
    others: NotRequired[list["Link"]]  # the runners-up, if `top_k` asks for any


class Links(NamedTuple):
    """For each left row, its match and its candidates, best first. A row of -1 is none."""

    chosen: np.ndarray
    scores: np.ndarray
    candidates: np.ndarray
    candidate_scores: np.ndarray
    threshold: float

    def as_dicts(self, right: Texts, top_k: int) -> list[Link]:
        links = _as_dicts(right, self.chosen, self.scores)
        if top_k > 1:
            is_other = (self.candidates >= 0) & (self.candidates != self.chosen[:, None])
            is_other &= np.cumsum(is_other, axis=1) < top_k
            others = iter(
                _as_dicts(right, self.candidates[is_other], self.candidate_scores[is_other])
            )
            for link, count in zip(links, is_other.sum(axis=1).tolist(), strict=True):
                link["others"] = [*islice(others, count)]
        return links


def _as_dicts(right: Texts, rows: np.ndarray, scores: np.ndarray) -> list[Link]:
    records = as_records(right.header, (right.cells[row] for row in rows[rows >= 0].tolist()))
    return [
        {
            "right_id": None if row < 0 else row,
            "score": None if score == -np.inf else score,
            "row": None if row < 0 else next(records),
        }
        for row, score in zip(rows.tolist(), scores.tolist(), strict=True)
    ]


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
    scorer: Scorer,
    left: Sequence[str],
    right: Retriever,
    threshold: float,
    unique: str,
    constraints: Constraints,
    top_k: int = 1,
) -> Links:
    candidates, everyone = Candidates.of(scorer, left, right, constraints), np.arange(len(left))
    bound = candidates.bound(threshold) if top_k == 1 else Bound()
    rows, scores = candidates.scored(max(SHORTLIST, top_k), bound)
    passes = (rows >= 0) & (scores >= threshold)
    labelled = _labelled_links(scorer, left, right.texts, constraints.matches, unique)
    if unique == "right":
        is_free = ~np.isin(rows, [match for match, _ in labelled.values()])
        is_free[[*labelled]] = False
        gains = _gains(scorer.task, scores, threshold)
        chosen = one_to_one(np.where(passes & is_free, rows, -1), gains)
    else:
        chosen = np.where(passes[:, 0], rows[:, 0], -1)
    own_scores = scores[everyone, np.where(chosen < 0, 0, (rows == chosen[:, None]).argmax(axis=1))]
    for row, (match, score) in labelled.items():
        chosen[row], own_scores[row] = match, score
    if unique == "right" and len(outbid := np.flatnonzero(passes[:, 0] & (chosen < 0))):
        alike = _first_alike(left, constraints.left_keys)
        for row, match, score in _free_matches(candidates, outbid, chosen, alike, threshold):
            chosen[row], own_scores[row] = match, score

    _announce(chosen >= 0, passes[:, 0], threshold)
    return Links(chosen, own_scores, rows, scores, threshold)


def _labelled_links(
    scorer: Scorer, left: Sequence[str], right: Sequence[str], matches: np.ndarray, unique: str
) -> dict[int, tuple[int, float]]:
    """By left row, its labelled match and their score. Of several, the best that is free."""
    if not len(matches):
        return {}
    scores = scorer.scores([left[a] for a in matches[:, 0]], [right[b] for b in matches[:, 1]])
    links: dict[int, tuple[int, float]] = {}
    taken = set()
    for place in np.argsort(-scores, kind="stable").tolist():
        a, b = matches[place].tolist()
        if a not in links and not (unique == "right" and b in taken):
            links[a] = b, scores[place]
            taken.add(b)
    return links


def _first_alike(texts: Sequence[str], keys: np.ndarray | None) -> list[int]:
    """For each row, the first that has the same text and the same keys."""
    firsts: dict[tuple[Any, ...], int] = {}
    own_keys = [[]] * len(texts) if keys is None else keys.tolist()
    rows = enumerate(zip(texts, own_keys, strict=True))
    return [firsts.setdefault((text, *own), row) for row, (text, own) in rows]


def _free_matches(
    candidates: Candidates,
    outbid: np.ndarray,
    chosen: np.ndarray,
    alike_lefts: Sequence[int],
    threshold: float,
) -> Iterator[tuple[int, int, float]]:
    """A right row and its score for each left row whose shortlist was all taken, best first.

    Copies and near copies crowd each other out of a shortlist. So a candidate stands for all rows
    that are alike, and a shortlist whose farthest quarter still matches is made longer.
    """
    alike_rights = _first_alike(candidates.right.texts, candidates.right.keys)
    waiting, free = defaultdict[int, deque[int]](deque), defaultdict[int, deque[int]](deque)
    for row in outbid.tolist():
        waiting[alike_lefts[row]].append(row)
    for row in np.setdiff1d(np.arange(len(alike_rights)), chosen).tolist():
        free[alike_rights[row]].append(row)
    queries, size = [*waiting], SHORTLIST
    while queries and any(free.values()):
        unserved = []
        for part in in_job_parts(np.array(queries), len(alike_rights)):
            found = candidates.shortlist(part, size)
            is_free = [
                [bool(free[alike_rights[row]]) for row in own] for own in found.rows.tolist()
            ]
            is_far = np.arange(found.rows.shape[1]) >= found.rows.shape[1] * 3 // 4
            rows = np.where(is_far | is_free, found.rows, -1)
            scores = candidates.scores(part, found._replace(rows=rows))
            passes = (rows >= 0) & (scores >= threshold)
            for query, place in np.argwhere(passes)[np.argsort(-scores[passes], kind="stable")]:
                lefts, rights = waiting[part[query]], free[alike_rights[rows[query, place]]]
                while lefts and rights:
                    yield lefts.popleft(), rights.popleft(), scores[query, place]
            unserved += [q for q in part[passes[:, is_far].all(axis=1)].tolist() if waiting[q]]
        queries = unserved if size < len(alike_rights) else []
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
