"""Labels that are grades. The model learns a distribution over a few anchors of their scale."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.tasks.metrics import Metrics, correlations
from keras_mpcnn.tasks.task import Task, labels_of


@dataclass(frozen=True)
class Similarity(Task):
    name = kind = "similarity"
    main_metric = "pearson"

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        grades = grades_of(pairs)
        low, high = grades.min(), grades.max()
        if 3 <= high - low <= 10:
            return cls(tuple(range(math.floor(low), math.ceil(high) + 1)))
        return cls(tuple(float(f"{anchor:.12g}") for anchor in np.linspace(low, high, 6)))

    @property
    def score_weights(self) -> np.ndarray:
        return np.array(self.labels, dtype=np.float64)

    def describe(self) -> str:
        return f"similarity, on a scale from {self.labels[0]:g} to {self.labels[-1]:g}"

    def targets(self, pairs: Pairs) -> np.ndarray:
        return self.targets_of_grades(grades_of(pairs)).astype(np.float32)

    def can_learn(self, pairs: Pairs) -> bool:
        low, high = self.score_range
        return (
            super().can_learn(pairs)
            and low <= grades_of(pairs).min() <= grades_of(pairs).max() <= high
        )

    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        return np.column_stack([self.scores(probabilities), grades_of(pairs)])

    def summarize(self, outcomes: np.ndarray) -> Metrics:
        return correlations(*outcomes.T)

    def check_labels(self, pairs: Pairs) -> None:
        grades, (low, high) = grades_of(pairs), self.score_range
        margin = (high - low) / 10
        is_outside = grades.min() < low - margin or grades.max() > high + margin
        is_narrow = len(grades) >= 20 and np.ptp(grades) <= 2 * margin  # as 0 to 1 is in 0 to 5
        if is_outside or is_narrow:
            log.warning(
                f"{pairs.source}: its labels run from {grades.min():g} to {grades.max():g}, and "
                f"the model's scores from {low:g} to {high:g}. If those are different scales, the "
                "correlations hold but the MSE means nothing: rescale the labels to get it."
            )

    def check_measurable(self, pairs: Pairs) -> None:
        self.check_labels(pairs)
        if np.ptp(grades_of(pairs)) == 0:
            raise InputError(
                f"{pairs.source}: all {len(pairs):,} labels are the same, so a correlation with "
                "them is undefined (NaN).\nUse more pairs, with labels that differ."
            )

    def targets_of_grades(self, grades: np.ndarray) -> np.ndarray:
        """Share each grade between its two nearest anchors, so that it is their expectation."""
        anchors = self.score_weights
        return np.column_stack([np.interp(grades, anchors, row) for row in np.eye(len(anchors))])


def grades_of(pairs: Pairs) -> np.ndarray:
    labels = labels_of(pairs)
    if isinstance(labels[0], str):
        raise InputError(
            f"{pairs.source}: similarity needs numbers as labels, and {labels[0]!r} is not one.\n"
            f"Choose another column with {argument('label')}, or train with "
            f"{argument('task', 'classification')}."
        )
    return np.asarray(labels, dtype=np.float64)
