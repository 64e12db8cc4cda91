"""Finding the duplicates among many texts: shortlist, score and cluster."""

from collections.abc import Callable, Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data import Texts
from keras_mpcnn.data.cells import folded, quoted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.blend import Blend
from keras_mpcnn.search.clustering import Score, cluster
from keras_mpcnn.search.index import Index, build_index
from keras_mpcnn.search.shortlist import NGRAM_SHARE, shortlist
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.thresholds import check_threshold, threshold_for_precision

NEIGHBOURS = 5  # a cluster can be any size, since each member brings its own
_GIANT_SHARE, _GIANT_SIZES = 0.1, (20, 500)


def dedupe(scorer: Scorer, texts: Sequence[str], threshold: float) -> list[int]:
    """Each text's cluster, numbered from 0 in the order of first appearance."""

    def clusters_of(distinct: list[str]) -> np.ndarray:
        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return scorer.scores(*([distinct[row] for row in rows.tolist()] for rows in (a, b)))

        index = duplicates_index(scorer, distinct)
        clusters = cluster_neighbours(index, score, threshold, Blend.of(scorer.trained).ngram_share)
        _warn_of_giant(clusters, distinct)
        return clusters

    return with_copies(texts, clusters_of)


def duplicates_index(scorer: Scorer, texts: list[str]) -> Index:
    """The shortlist of a ranking model is fitted to find answers, so here it is not used."""
    is_fitted = scorer.trained.shortlist_weights and not isinstance(scorer.task, Ranking)
    embedder = scorer.shortlist_embedder if is_fitted else scorer.baseline_embedder
    return build_index(embedder, Texts(texts))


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
    index: Index, score: Score, threshold: float, ngram_share: float = NGRAM_SHARE
) -> np.ndarray:
    """Each text's cluster, as one of its members."""
    vectors, count = index.vectors, len(index.texts)
    neighbours = shortlist(index.texts, vectors, index, NEIGHBOURS + 1, ngram_share).rows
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
