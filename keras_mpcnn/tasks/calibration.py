"""Turning a score on any scale, such as a teacher's, into a distribution over a task's labels."""

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks.baseline import fit_baseline
from keras_mpcnn.tasks.classification import Multiclass
from keras_mpcnn.tasks.similarity import Similarity
from keras_mpcnn.tasks.task import Task


def targets_from_scores(
    task: Task, scores: np.ndarray, labelled: Pairs, labelled_scores: np.ndarray
) -> np.ndarray:
    """Soft targets for `scores`, from how the same scorer's `labelled_scores` meet the labels."""
    if isinstance(task, Similarity):
        line = fit_baseline(task, labelled_scores, labelled)
        return task.targets_of_grades(np.polyval(line, scores))

    from sklearn.linear_model import LogisticRegression

    def standardized(values: np.ndarray) -> np.ndarray:
        return (values[:, None] - labelled_scores.mean()) / labelled_scores.std()

    assert isinstance(task, Multiclass)
    # One more row for each class, so that the fit knows even one that these pairs lack.
    all_classes = np.arange(len(task.labels))
    inputs = np.vstack([standardized(labelled_scores), np.zeros((len(all_classes), 1))])
    fitted = LogisticRegression().fit(inputs, np.r_[task.classes(labelled), all_classes])
    return fitted.predict_proba(standardized(scores))
