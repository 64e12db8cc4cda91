"""The thresholds of `link` and `dedupe`: each job runs on held-out texts, and takes its best cut.

Labelled pairs are often half matches. The pairs that a job meets are not, so the cut that suits
`predict` does not suit them.
"""

from dataclasses import dataclass

import numpy as np

from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import pair_key
from keras_mpcnn.prepare import Examples
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.index import build_index
from keras_mpcnn.search.retrieval import scored_candidates
from keras_mpcnn.tasks import Binary
from keras_mpcnn.tasks.metrics import best_cut
from keras_mpcnn.training.known_matches import KnownMatches, pair_keys

_MAX_QUERIES, _MAX_CORPUS = 500, 5000
_WITH_NO_MATCH = 0.15  # rows to link that have no match, for each one that has
_MATCHES_IN_A_CORPUS = 1e-3  # the share of all its pairs
_FEW_HELD_OUT, _LEAST_PRECISION = 300, 0.25  # below both, the labels show no cut to be of use
_DEDUPE_BETA = 0.5  # precision counts double, as a false match joins two whole clusters
_NEARLY_ALL = 0.98  # of the labelled non-matches. The rest may be slips of the labeller


@dataclass(frozen=True)
class _Candidates:
    """Each held-out text's shortlist, [queries, size]. A place that says nothing scores -inf."""

    scores: np.ndarray
    is_right: np.ndarray
    share_of_matches: float  # among all pairs of a query and a text of the corpus


def fit_job_thresholds(
    scorer: Scorer, train: Examples, held_out: Examples, probabilities: np.ndarray
) -> dict[str, float]:
    """`probabilities` are those of `held_out`, from a model that did not train on them."""
    task = scorer.task
    if not isinstance(task, Binary):
        return {}  # a grade has the meaning that the labels gave it, in any job
    found = _candidates(scorer, train, held_out, task.scores(probabilities))
    cuts = {"link": _link_cut(found), "dedupe": _dedupe_cut(found, len(held_out.pairs))}
    # No job joins two texts that `predict` keeps apart.
    return {job: max(cut, task.threshold) for job, cut in cuts.items()}


def _link_cut(found: _Candidates) -> float:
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


def _dedupe_cut(found: _Candidates, labels: int) -> float:
    """By F0.5 over pairs, with the wrong ones weighted up to their share of a real corpus."""
    wrong = max(found.share_of_matches / _MATCHES_IN_A_CORPUS, 1)
    scores, is_right = found.scores.ravel(), found.is_right.ravel()
    weights = np.where(is_right, 1, wrong)
    cut = best_cut(scores, is_right, weights, _DEDUPE_BETA)
    # One more wrong pair is counted, so that a few lucky ones don't make a cut look safe.
    precision = np.sum(is_right[scores >= cut]) / (weights[scores >= cut].sum() + wrong)
    is_luck = labels < _FEW_HELD_OUT and precision < _LEAST_PRECISION
    return float(1 + scores.max(initial=0)) / 2 if is_luck else cut


def _candidates(
    scorer: Scorer, train: Examples, held_out: Examples, own_scores: np.ndarray
) -> _Candidates:
    """A pair is right if labels join its texts, and else wrong, unless it may be a missed match."""
    pairs, known, random = held_out.pairs, KnownMatches(train, held_out), np.random.default_rng(0)
    drawn = random.permutation(np.array([*dict.fromkeys(pairs.text_a)], object))
    queries, asked = drawn[:_MAX_QUERIES].tolist(), set(drawn[:_MAX_QUERIES])
    own = dict.fromkeys(b for a, b in zip(pairs.text_a, pairs.text_b, strict=True) if a in asked)
    corpus = [*own | dict.fromkeys([*pairs.text_b, *train.pairs.text_b])]
    corpus = corpus[: max(_MAX_CORPUS, len(own))]
    index = build_index(scorer.shortlist_embedder, Texts(corpus))
    rows, scores = scored_candidates(scorer, queries, index)

    ours, theirs = known.clusters(queries), known.clusters(corpus)
    is_match = ours[:, None] == theirs
    is_right = np.take_along_axis(is_match, rows, 1)
    keys = [*pair_keys(pairs.text_a, pairs.text_b)]
    held_out_scores = dict(zip(keys, own_scores, strict=True))
    has_label, shortlisted = np.zeros(rows.shape, bool), set()
    for query, place in np.argwhere(rows >= 0).tolist():
        shortlisted.add(key := pair_key(queries[query], corpus[rows[query, place]]))
        # A copy always matches, and a pair that was trained on says nothing of new ones.
        if len(key) == 1 or key in known.labels:
            scores[query, place] = held_out_scores.get(key, -np.inf) if len(key) > 1 else -np.inf
            is_right[query, place] = known.labels.get(key, False)
            has_label[query, place] = True

    misses = {
        key: held_out_scores[key]
        for a, key in zip(pairs.text_a, keys, strict=True)
        if a in asked and not known.labels[key]
    }
    if 2 * len(misses.keys() & shortlisted) > len(misses) and not known.are_whole_clusters:
        # The labels are a sample of the job's own pairs, so they show how high a wrong one scores.
        highest = np.quantile([*misses.values()], _NEARLY_ALL)
        scores[(scores > highest) & ~is_right & ~has_label] = -np.inf
    return _Candidates(scores, is_right & np.isfinite(scores), float(is_match.mean()))
