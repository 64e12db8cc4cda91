"""Fitting a score on any scale, such as a cosine or a teacher's, to a task's labels."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks.classification import Binary, Multiclass
from keras_mpcnn.tasks.metrics import best_threshold
from keras_mpcnn.tasks.similarity import Similarity, grades_of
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


def targets_from_scores(
    task: Task, scores: np.ndarray, labelled: Pairs, labelled_scores: np.ndarray
) -> np.ndarray:
    """Soft targets for `scores`, from how the same scorer's `labelled_scores` meet the labels."""
    from scipy.special import softmax

    if isinstance(task, Similarity):
        line = fit_baseline(task, labelled_scores, labelled)
        return task.targets_of_grades(np.polyval(line, scores))
    slopes, intercepts = logistic_regression(labelled_scores[:, None], task.targets(labelled))
    return softmax(scores[:, None] @ slopes + intercepts, axis=1)


def logistic_regression(features: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Slopes [features, classes] and intercepts [classes], for soft targets."""
    from sklearn.linear_model import LogisticRegression

    mean, spread, classes = features.mean(axis=0), features.std(axis=0) + 1e-9, targets.shape[1]
    # Each row comes once for each class, weighted by its target. No class has no weight at all.
    fitted = LogisticRegression(max_iter=500).fit(
        np.repeat((features - mean) / spread, classes, axis=0),
        np.tile(np.arange(classes), len(features)),
        sample_weight=targets.ravel().astype(np.float64) + 1e-4,
    )
    slopes, intercepts = fitted.coef_.T / spread[:, None], fitted.intercept_
    if classes == 2:  # scikit-learn then gives the log-odds alone
        slopes, intercepts = slopes * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    return slopes.astype(np.float32), (intercepts - mean @ slopes).astype(np.float32)
