"""Choosing the score from which two texts count as a match."""

import math
from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.tasks.classification import Binary
from keras_mpcnn.tasks.metrics import Metrics, precision_and_recall
from keras_mpcnn.tasks.task import Task

MOSTLY_EQUIVALENT = 0.8  # what 4 of 5 means on the scale of STS
_FEW_PAIRS = 50


def match_threshold(task: Task) -> float:
    """The model's own threshold or, if it has none, a point high on its scale."""
    low, high = task.score_range
    return low + MOSTLY_EQUIVALENT * (high - low) if task.threshold is None else task.threshold


def check_threshold(task: Task, threshold: float) -> None:
    """Warn of a threshold from the user that lies off the model's scale."""
    low, high = task.score_range
    scale = f"this model's scores go from {low:g} to {high:g}"
    if np.isnan(threshold):
        raise InputError(f"The threshold is not a number, and {scale}.\nGive such a score.")
    if not low <= threshold <= high:
        passing = "every" if threshold < low else "no"
        log.warning(f"The threshold is {threshold:g}, but {scale}, so {passing} pair passes.")


def precision_curve(task: Task, probabilities: np.ndarray, pairs: Pairs) -> list[Metrics]:
    """The lowest threshold for each hundredth of precision from 0.5 up, and for the best.

    Each point also has the number of `pairs` that reach its threshold, on which its precision
    rests. The curve is empty unless the pairs have both a positive and a negative class.
    """
    if not (isinstance(task, Binary) and task.has_both_classes(pairs)):
        return []
    scores, positive = task.scores(probabilities), task.classes(pairs)
    values, precisions, recalls = precision_and_recall(scores, positive)
    thresholds = (values + np.r_[values[0], values[:-1]]) / 2  # so that rounding can't cross one
    levels = np.minimum(np.arange(50, 101) / 100, precisions.max())
    places = np.unique(np.searchsorted(np.maximum.accumulate(precisions), levels))
    columns = {"threshold": thresholds, "precision": precisions, "recall": recalls}
    return [
        {name: float(column[place]) for name, column in columns.items()}
        | {"pairs": int(np.sum(scores >= values[place]))}
        for place in places
    ]


def threshold_for_precision(curve: Sequence[Metrics], precision: float) -> float:
    """The lowest threshold on a `precision_curve` that reached this precision."""
    if not 0 < precision <= 1:
        raise InputError(f"The precision is {precision:g}.\nGive a share, such as 0.95.")
    if not curve:
        raise InputError(
            "This model has no record of its precision, which takes labels of two classes.\n"
            f"Pass {argument('threshold')}."
        )
    for point in curve:
        if point["precision"] >= precision:
            _announce(point)
            return point["threshold"]
    best = math.floor(curve[-1]["precision"] * 1000) / 1000
    raise InputError(
        f"No threshold gave a precision of {precision:g} on dev.\n"
        f"Ask for {best:g} at most{_basis(curve[-1])}."
    )


def _announce(point: Metrics) -> None:
    log.info(
        f"The threshold is {point['threshold']:.4g}. On dev it gave a recall of "
        f"{point['recall']:.3f} and a precision of {point['precision']:.3f}{_basis(point)}."
    )
    if (pairs := int(point["pairs"])) < _FEW_PAIRS:
        log.warning(
            f"With only {counted(pairs, 'pair')} behind it, the true precision may be as low as "
            f"{_lowest_precision(point):.2f}. Label more pairs, or check a sample of the result."
        )


def _lowest_precision(point: Metrics) -> float:
    """The lower end of the 95% interval of the precision at a point of a `precision_curve`."""
    from scipy.stats import binomtest

    pairs = int(point["pairs"])
    return binomtest(round(point["precision"] * pairs), pairs).proportion_ci().low


def _basis(point: Metrics) -> str:
    return f", which rests on the {counted(int(point['pairs']), 'pair')} that passed"
