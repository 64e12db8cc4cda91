"""Finding the duplicates among many texts: shortlist, score and cluster."""

import math
from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data.cells import folded
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.clustering import Score, cluster
from keras_mpcnn.store.trained import TrainedModel

NEIGHBOURS = 5  # a cluster can be any size, since each member brings its own


def dedupe(
    trained: TrainedModel, scorer: Scorer, texts: Sequence[str], threshold: float
) -> list[int]:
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

        vectors = trained.baseline_embedder.embed(distinct.tolist())
        clusters[rows] = rows[cluster_neighbours(vectors, score, threshold)]
    numbers: dict[int, int] = {}
    return [numbers.setdefault(own, len(numbers)) for own in clusters[copy_of].tolist()]


def cluster_neighbours(vectors: np.ndarray, score: Score, threshold: float) -> np.ndarray:
    neighbours, _ = nearest(vectors, vectors, NEIGHBOURS + 1)
    rows = np.repeat(np.arange(len(vectors)), neighbours.shape[1])
    candidates = np.column_stack([rows, neighbours.ravel()])
    return cluster(len(vectors), candidates[candidates[:, 1] >= 0], score, threshold)


def choose_threshold(
    trained: TrainedModel, threshold: float | None, precision: float | None
) -> float:
    task = trained.task
    task.check_scores_matches("find duplicates")
    if threshold is not None and precision is not None:
        raise InputError("Both a threshold and a precision were given.\nLeave out one.")
    if precision is not None:
        return _threshold_for(trained, precision)
    if threshold is None:
        threshold = task.match_threshold
        log.info(f"Duplicates are pairs that score {threshold:.3g} or more. --threshold sets that.")
    task.check_threshold(threshold)
    return threshold


def _threshold_for(trained: TrainedModel, precision: float) -> float:
    curve = trained.metrics.get("precision_curve")
    if not 0 < precision <= 1:
        raise InputError(f"The precision is {precision:g}.\nGive a share, such as 0.95.")
    if not curve:
        raise InputError(
            "This model has no record of its precision, which takes labels of two classes.\n"
            "Pass --threshold."
        )
    for point in curve:
        if point["precision"] >= precision:
            log.info(
                f"The threshold is {point['threshold']:.4g}. On dev it gave a precision of "
                f"{point['precision']:.3f}, and a recall of {point['recall']:.3f}."
            )
            return point["threshold"]
    best = math.floor(curve[-1]["precision"] * 1000) / 1000
    raise InputError(
        f"No threshold gave a precision of {precision:g} on dev.\nAsk for {best:g} at most."
    )
