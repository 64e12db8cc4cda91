"""The baseline of every evaluation: one cosine for each pair, mapped onto the labels."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks.classification import Binary, Multiclass
from keras_mpcnn.tasks.metrics import best_threshold
from keras_mpcnn.tasks.similarity import grades_of
from keras_mpcnn.tasks.task import Task

_NEVER_NEAREST = 9.0  # the mean cosine of a class that has no pairs


def fit_baseline(task: Task, cosines: np.ndarray, pairs: Pairs) -> list[float]:
    """A threshold for two classes, each class's mean for more, and a line for grades."""
    if isinstance(task, Binary):
        if not task.has_both_classes(pairs):
            return [task.threshold]
        return [best_threshold(cosines, task.classes(pairs))]
    if isinstance(task, Multiclass):
        classes = task.classes(pairs)
        by_class = [cosines[classes == index] for index in range(len(task.labels))]
        return [float(some.mean()) if len(some) else _NEVER_NEAREST for some in by_class]
    line = np.column_stack([cosines, np.ones_like(cosines)])
    return np.linalg.lstsq(line, grades_of(pairs))[0].tolist()


def baseline_probabilities(task: Task, cosines: np.ndarray, fitted: Sequence[float]) -> np.ndarray:
    """Cosines in the form of a model's output, so that the task's metrics apply to them."""
    if isinstance(task, Binary):
        share = cosines - fitted[0] + task.threshold  # its threshold now falls on the model's
    elif isinstance(task, Multiclass):
        return np.eye(len(task.labels))[np.abs(cosines[:, None] - fitted).argmin(axis=1)]
    else:
        # Unclipped, so that the baseline's correlations are exactly those of the cosine.
        low, high = task.score_range
        share = (np.polyval(fitted, cosines) - low) / (high - low)
    return np.column_stack([1 - share, np.zeros((len(share), len(task.labels) - 2)), share])
