"""Finding the duplicates among many texts: shortlist, score and cluster."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data.cells import folded
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.clustering import Score, cluster
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.thresholds import check_threshold, match_threshold, threshold_for_precision

NEIGHBOURS = 5  # a cluster can be any size, since each member brings its own


def dedupe(scorer: Scorer, texts: Sequence[str], threshold: float) -> list[int]:
    """Each text's cluster, numbered from 0 in the order of first appearance."""
    # Copies need no model. An empty text is a missing value, and so the duplicate of nothing.
    firsts: dict[str | int, int] = {}
    copy_of = [firsts.setdefault(folded(text) or row, row) for row, text in enumerate(texts)]
    rows = np.array([row for key, row in firsts.items() if isinstance(key, str)], np.int64)
    clusters = np.arange(len(texts))
    if len(rows) > 1:
        distinct = np.array([texts[row] for row in rows], object)

        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return scorer.scores(distinct[a].tolist(), distinct[b].tolist())

        vectors = scorer.baseline_embedder.embed(distinct.tolist())
        clusters[rows] = rows[cluster_neighbours(vectors, score, threshold)]
    numbers: dict[int, int] = {}
    return [numbers.setdefault(first, len(numbers)) for first in clusters[copy_of].tolist()]


def cluster_neighbours(vectors: np.ndarray, score: Score, threshold: float) -> np.ndarray:
    neighbours, _ = nearest(vectors, vectors, NEIGHBOURS + 1)
    rows = np.repeat(np.arange(len(vectors)), neighbours.shape[1])
    candidates = np.column_stack([rows, neighbours.ravel()])
    return cluster(len(vectors), candidates[candidates[:, 1] >= 0], score, threshold)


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
        threshold = match_threshold(task)
        log.info(
            f"Duplicates are pairs that score {threshold:.3g} or more. To change that, pass "
            f"{argument('threshold')}."
        )
    check_threshold(task, threshold)
    return threshold
