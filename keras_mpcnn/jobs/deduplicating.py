"""The job of finding the duplicates among many texts: shortlist, score and cluster."""

from collections.abc import Callable, Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import folded, quoted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.clustering import Score, cluster
from keras_mpcnn.jobs.trial_run import TrialRun
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.evaluation import Measurement
from keras_mpcnn.tasks.fitting import baseline_probabilities
from keras_mpcnn.tasks.metrics import Metrics, best_cut
from keras_mpcnn.tasks.thresholds import check_threshold, match_threshold, threshold_for_precision

NEIGHBOURS = 5  # a cluster can be any size, since each member brings its own
_GIANT_SHARE, _GIANT_SIZES = 0.1, (20, 500)
_MATCHES_IN_A_CORPUS = 1e-3  # the share of all its pairs
_FEW_HELD_OUT, _LEAST_PRECISION = 300, 0.25  # below both, the labels show no cut to be of use
_DEDUPE_BETA = 0.5  # precision counts double, as a false match joins two whole clusters


def dedupe(scorer: Scorer, texts: Sequence[str], threshold: float) -> list[int]:
    """Each text's cluster, numbered from 0 in the order of first appearance."""

    def clusters_of(distinct: list[str]) -> np.ndarray:
        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return scorer.scores(*([distinct[row] for row in rows.tolist()] for rows in (a, b)))

        index = _retriever(scorer, distinct)
        clusters = cluster_neighbours(index, score, threshold, Blend.of(scorer.trained).ngram_share)
        _warn_of_giant(clusters, distinct)
        return clusters

    return with_copies(texts, clusters_of)


def _retriever(scorer: Scorer, texts: list[str]) -> Retriever:
    """The shortlist of a ranking model is fitted to find answers, so here it is not used."""
    is_fitted = scorer.trained.shortlist_weights and not isinstance(scorer.task, Ranking)
    embedder = scorer.shortlist_embedder if is_fitted else scorer.baseline_embedder
    return Retriever.of(embedder, texts)


def with_copies(texts: Sequence[str], clusters_of: Callable[[list[str]], np.ndarray]) -> list[int]:
    """Cluster the distinct texts, in an order of their own, and give each copy its cluster."""
    keys = [*map(folded, texts)]
    chosen = {keys[row]: row for row in sorted(range(len(texts)), key=texts.__getitem__)}
    # An empty text is a missing value, and so the duplicate of nothing.
    rows = np.array([chosen[key] for key in sorted(chosen) if key], np.int64)
    copy_of = [chosen[key] if key else row for row, key in enumerate(keys)]
    clusters = np.arange(len(texts))
    if len(rows) > 1:
        clusters[rows] = rows[clusters_of([texts[row] for row in rows])]
    numbers: dict[int, int] = {}
    return [numbers.setdefault(first, len(numbers)) for first in clusters[copy_of].tolist()]


def cluster_neighbours(
    index: Retriever, score: Score, threshold: float, ngram_share: float | None = None
) -> np.ndarray:
    """Each text's cluster, as one of its members."""
    vectors, count = index.vectors, len(index.texts)
    neighbours = index.shortlist(index.texts, vectors, NEIGHBOURS + 1, ngram_share).rows
    before = np.arange(count)
    clusters = cluster(count, _pairs(before, neighbours), score, threshold)
    # Near copies fill all of each other's places for neighbours, so they form many separate
    # clusters. Each large cluster that has just grown therefore looks again, among clusters.
    while len(grown := _large(clusters, np.unique(clusters[clusters != before]))):
        heads, before = np.unique(clusters), clusters
        places, _ = nearest(vectors[grown], vectors[heads], NEIGHBOURS + 1)
        candidates = _pairs(grown, np.where(places < 0, -1, heads[places]))
        clusters = cluster(count, candidates, score, threshold, before)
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

    def baseline_clusters(texts: list[str]) -> np.ndarray:
        index = Retriever.of(scorer.baseline_embedder, texts)

        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            cosines = np.vecdot(index.vectors[a], index.vectors[b])
            return task.scores(baseline_probabilities(task, cosines, scorer.trained.baseline_fit))

        return cluster_neighbours(index, score, threshold)

    found = (
        dedupe(scorer, data.texts, scorer.trained.thresholds["dedupe"]),
        with_copies(data.texts, baseline_clusters),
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
