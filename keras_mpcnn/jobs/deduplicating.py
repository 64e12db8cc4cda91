"""The job of finding the duplicates among many texts: shortlist, score and cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import folded, quoted
from keras_mpcnn.data.results import MEMBER_COLUMNS
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.clustering import Score, cluster
from keras_mpcnn.jobs.constraints import Constraints
from keras_mpcnn.jobs.trial_run import TrialRun
from keras_mpcnn.retrieval.bound import FEWEST_QUERIES, Bound, sampled_rows
from keras_mpcnn.retrieval.retriever import Retriever, Shortlist, in_job_parts, is_large
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.evaluation import Measurement
from keras_mpcnn.tasks.fitting import baseline_probabilities
from keras_mpcnn.tasks.metrics import Metrics, best_cut
from keras_mpcnn.tasks.thresholds import check_threshold, match_threshold, threshold_for_precision
from keras_mpcnn.text.embedder import Embedder

NEIGHBOURS = 5  # a cluster can be any size, since each member brings its own
_GIANT_SHARE, _GIANT_SIZES = 0.1, (20, 500)
_MATCHES_IN_A_CORPUS = 1e-3  # the share of all its pairs
_FEW_HELD_OUT, _LEAST_PRECISION = 300, 0.25  # below both, the labels show no cut to be of use
_DEDUPE_BETA = 0.5  # precision counts double, as a false match joins two whole clusters


@dataclass(frozen=True)
class Duplicates:
    """Each text's cluster, numbered from 0 as they appear, and the pairs that were scored."""

    texts: Sequence[str]
    clusters: list[int]
    pairs: np.ndarray  # [pairs, 2]
    scores: np.ndarray
    threshold: float

    @cached_property
    def representatives(self) -> list[int]:
        """For each row, the one of its cluster that says the most: the first of the longest."""
        longest: dict[int, int] = {}
        for row in sorted(range(len(self.texts)), key=lambda row: -len(self.texts[row])):
            longest.setdefault(self.clusters[row], row)
        return [longest[cluster] for cluster in self.clusters]

    def members(self, scorer: Scorer) -> list[dict[str, Any]]:
        """For each row, its `cluster`, its `representative`, and its `score` with that row."""
        heads, scores = (
            self.representatives,
            np.full(len(self.texts), scorer.task.score_range[1], float),
        )
        if others := [row for row, head in enumerate(heads) if row != head]:
            scores[others] = scorer.scores(
                [self.texts[row] for row in others], [self.texts[heads[row]] for row in others]
            )
        rows = zip(self.clusters, heads, scores.tolist(), strict=True)
        return [dict(zip(MEMBER_COLUMNS, row, strict=True)) for row in rows]


def dedupe(
    scorer: Scorer,
    table: Texts,
    threshold: float,
    constraints: Constraints | None = None,
    candidates: np.ndarray | None = None,
) -> Duplicates:
    """`candidates` [m, 2] are the pairs to start from, if the table is known to have no copies."""
    texts, known = table.texts, constraints or Constraints.of(table, table)
    scored = [(np.empty((0, 2), np.int64), np.empty(0))]

    def clusters_of(rows: np.ndarray) -> np.ndarray:
        distinct = [texts[row] for row in rows.tolist()]

        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            scores = scorer.scores(*([distinct[at] for at in own.tolist()] for own in (a, b)))
            scored.append((np.column_stack([rows[a], rows[b]]), scores))
            return scores

        index = replace(Retriever.of(embedder_of(scorer), distinct), keys=known.left_keys[rows])
        allow = None if known.rule_out_nothing else lambda a, b: known.allow(rows[a], rows[b])
        if candidates is None:
            pairs = _worth_scoring(index, score, threshold, Blend.of(scorer.trained).ngram_share)
        else:
            pairs = np.argsort(rows)[candidates]
        clusters = cluster_neighbours(index, score, threshold, pairs, allow)
        _warn_of_giant(clusters, distinct)
        return clusters

    clusters = _with_labelled_matches(_with_copies(texts, clusters_of, known), known)
    pairs, scores = map(np.concatenate, zip(*scored, strict=True))
    once = np.unique(pairs @ [len(texts), 1], return_index=True)[1]
    numbers: dict[int, int] = {}
    in_order = [numbers.setdefault(own, len(numbers)) for own in clusters.tolist()]
    return Duplicates(texts, in_order, pairs[once], scores[once], threshold)


def embedder_of(scorer: Scorer) -> Embedder:
    """The shortlist of a ranking model is fitted to find answers, so here it is not used."""
    is_fitted = scorer.trained.shortlist_weights and not isinstance(scorer.task, Ranking)
    return scorer.shortlist_embedder if is_fitted else scorer.baseline_embedder


def neighbours_of(index: Retriever, rows: np.ndarray, ngram_share: float | None) -> Shortlist:
    """For these rows of the index, the nearest others."""
    texts = [index.texts[row] for row in rows.tolist()]
    keys = None if index.keys is None else index.keys[rows]
    size, whole_job = NEIGHBOURS + 1, len(index.texts)
    found = index.shortlist(texts, index.vectors[rows], size, ngram_share, keys, whole_job)
    return found.only(found.rows != rows[:, None])


def _worth_scoring(
    index: Retriever, score: Score, threshold: float, ngram_share: float | None = None
) -> np.ndarray:
    """The pairs of each text with its neighbours, less those that a large job can do without."""
    count, index = len(index.texts), replace(index)  # a copy, whose n-grams are freed on return
    parts = progress(
        in_job_parts(np.arange(count), count), desc="Finding neighbours", unit=" parts"
    )
    found = (neighbours_of(index, part, ngram_share)[:2] for part in parts)
    rows, nearness = map(np.vstack, zip(*found, strict=True))
    if count >= FEWEST_QUERIES:
        sample = sampled_rows(index.texts)
        scores = np.full(rows[sample].shape, -np.inf)
        scores[rows[sample] >= 0] = score(*np.sort(_pairs(sample, rows[sample])).T)
        rows[~Bound.for_all_matches(nearness[sample], scores, threshold).admits(nearness)] = -1
    return _pairs(np.arange(count), rows)


def _with_copies(
    texts: Sequence[str], clusters_of: Callable[[np.ndarray], np.ndarray], known: Constraints
) -> np.ndarray:
    """Cluster one row of each set of copies, in an order of their own. The others follow it."""
    everyone = np.arange(len(texts))
    # Two copies that were labelled as no match are no copies.
    own_row = np.where(known.allow(everyone, everyone), -1, everyone).tolist()
    keys = [*zip(map(folded, texts), map(tuple, known.left_keys.tolist()), own_row, strict=True)]
    chosen = {keys[row]: row for row in sorted(range(len(texts)), key=texts.__getitem__)}
    # An empty text is a missing value, and so the duplicate of nothing.
    rows = np.array([chosen[key] for key in sorted(chosen) if key[0]], np.int64)
    clusters = everyone.copy()
    if len(rows) > 1:
        clusters[rows] = rows[clusters_of(rows)]
    return clusters[[chosen[key] if key[0] else row for row, key in enumerate(keys)]]


def _with_labelled_matches(clusters: np.ndarray, known: Constraints) -> np.ndarray:
    """Rows that labels join unite their clusters or, where that is ruled out, leave them."""
    from scipy.cluster.hierarchy import DisjointSet

    joined = DisjointSet(known.matches.ravel().tolist())
    for a, b in known.matches.tolist():
        joined.merge(a, b)
    for new, rows in enumerate(map(sorted, joined.subsets()), len(clusters)):
        members = np.flatnonzero(np.isin(clusters, clusters[rows]))
        is_allowed = known.allow(members[:, None], members) | (members[:, None] == members)
        clusters[members if is_allowed.all() else rows] = new
    a, b = known.non_matches.T
    if len(clashes := np.flatnonzero((clusters[a] == clusters[b]) & (a != b))):
        log.warning(
            f"Rows {a[clashes[0]]} and {b[clashes[0]]} (from 0) are labelled as no match, but a "
            "chain of labelled matches joins them, so they share a cluster. Check those labels."
        )
    return clusters


def cluster_neighbours(
    index: Retriever,
    score: Score,
    threshold: float,
    pairs: np.ndarray | None = None,
    allow: Score | None = None,
) -> np.ndarray:
    """Each text's cluster, as one of its members."""
    vectors, count = index.vectors, len(index.texts)
    pairs = _worth_scoring(index, score, threshold) if pairs is None else pairs
    before, clusters = np.arange(count), cluster(count, pairs, score, threshold, allow=allow)
    # Near copies fill all of each other's places for neighbours, so they form many separate
    # clusters. Each large cluster that has just grown therefore looks again, among clusters.
    while len(grown := _large(clusters, np.unique(clusters[clusters != before]))):
        is_head, before = clusters == np.arange(count), clusters
        heads = vectors.nearest(vectors[grown], NEIGHBOURS + 1, is_head, is_large(count, count))
        clusters = cluster(count, _pairs(grown, heads), score, threshold, before, allow)
    return clusters


def _pairs(rows: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    pairs = np.column_stack([np.repeat(rows, neighbours.shape[1]), neighbours.ravel()])
    return pairs[pairs[:, 1] >= 0]


def _large(clusters: np.ndarray, heads: np.ndarray) -> np.ndarray:
    return heads[np.bincount(clusters)[heads] > NEIGHBOURS]


def _warn_of_giant(clusters: np.ndarray, texts: Sequence[str]) -> None:
    members = np.flatnonzero(clusters == np.bincount(clusters).argmax())
    if len(members) >= np.clip(_GIANT_SHARE * len(texts), *_GIANT_SIZES):
        log.warning(
            f"One giant cluster holds {len(members):,} of the {len(texts):,} distinct texts, such "
            f"as {quoted(texts[members[0]])} and {quoted(texts[members[-1]])}. If those are not "
            f"duplicates, pass a higher {argument('threshold')}, or train on more labels."
        )


def choose_threshold(
    trained: TrainedModel, threshold: float | None, precision: float | None
) -> float:
    task = trained.task
    task.require_match_scores("find duplicates")
    if threshold is not None and precision is not None:
        raise InputError("Both a threshold and a precision were given.\nLeave out one.")
    if precision is not None:
        return threshold_for_precision(trained.metrics.get("precision_curve", []), precision)
    if threshold is None:
        threshold = trained.thresholds["dedupe"]
        log.info(
            f"Duplicates are pairs that score {threshold:.3g} or more. To change that, pass "
            f"{argument('threshold')}."
        )
    check_threshold(task, threshold)
    return threshold


def fitted_threshold(found: TrialRun) -> float:
    """By F0.5 over pairs, with the wrong ones weighted up to their share of a real corpus."""
    wrong = max(found.share_of_matches / _MATCHES_IN_A_CORPUS, 1)
    scores, is_right = found.scores.ravel(), found.is_right.ravel()
    weights = np.where(is_right, 1, wrong)
    cut = best_cut(scores, is_right, weights, _DEDUPE_BETA)
    # One more wrong pair is counted, so that a few lucky ones don't make a cut look safe.
    precision = np.sum(is_right[scores >= cut]) / (weights[scores >= cut].sum() + wrong)
    is_luck = found.labels < _FEW_HELD_OUT and precision < _LEAST_PRECISION
    return float(1 + scores.max(initial=0)) / 2 if is_luck else cut


def measure_duplicates(scorer: Scorer, data: Texts) -> Measurement:
    """The clusters of `dedupe` against the true ones, by the pairs of texts that share one."""
    task = scorer.task
    task.require_match_scores("find duplicates")
    threshold = match_threshold(task)

    def baseline_clusters(rows: np.ndarray) -> np.ndarray:
        index = Retriever.of(scorer.baseline_embedder, [data.texts[row] for row in rows])

        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            cosines = np.vecdot(index.vectors[a], index.vectors[b])
            return task.scores(baseline_probabilities(task, cosines, scorer.trained.baseline_fit))

        return cluster_neighbours(index, score, threshold)

    found = (
        dedupe(scorer, data, scorer.trained.thresholds["dedupe"]).clusters,
        _with_copies(data.texts, baseline_clusters, Constraints.of(data, data)).tolist(),
    )
    ours, baseline = (pair_counts(clusters, data.clusters or ()) for clusters in found)
    extremes = np.array([[0, 2, 2], [2, 2, 2]])  # a cluster of two, joined wrongly and rightly
    return Measurement({"rows": len(data)}, ours, baseline, summarize_pair_counts, extremes)


def pair_counts(found: Sequence[int], truth: Sequence[object]) -> np.ndarray:
    """For each true cluster, its texts' numbers of partners: right, found and true ones."""
    true_ids = np.unique(np.array(truth), return_inverse=True)[1]

    def partners(ids: np.ndarray) -> np.ndarray:
        _, place, sizes = np.unique(ids, return_inverse=True, return_counts=True)
        return np.bincount(true_ids, sizes[place] - 1)

    found_ids = np.array(found, np.int64)
    both = found_ids * len(true_ids) + true_ids
    return np.column_stack([partners(both), partners(found_ids), partners(true_ids)])


def summarize_pair_counts(counts: np.ndarray) -> Metrics:
    right, found, true = counts.sum(axis=0).tolist()
    return {
        "f1": 2 * right / max(found + true, 1),
        "precision": right / found if found else np.nan,
        "recall": right / true if true else np.nan,
    }
