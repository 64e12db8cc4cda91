"""Graded labels, learnt as a distribution over a few anchors of their scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.tasks.metrics import Metrics, correlations
from keras_mpcnn.tasks.task import Task, labels_of


@dataclass(frozen=True)
class Similarity(Task):
    name = kind = "similarity"
    main_metric = "pearson"

    @classmethod
    def of(cls, pairs: Pairs) -> Self:
        grades = _grades(pairs)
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
        return self._spread(_grades(pairs)).astype(np.float32)

    def targets_of_scores(
        self, scores: np.ndarray, on_labelled: np.ndarray, labelled: Pairs
    ) -> np.ndarray:
        return self._spread(np.polyval(self.fit_baseline(on_labelled, labelled), scores))

    def can_learn(self, pairs: Pairs) -> bool:
        low, high = self.score_range
        return (
            super().can_learn(pairs) and low <= _grades(pairs).min() <= _grades(pairs).max() <= high
        )

    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        return np.column_stack([self.scores(probabilities), _grades(pairs)])

    def summarize(self, outcomes: np.ndarray) -> Metrics:
        return correlations(*outcomes.T)

    def check_measurable(self, pairs: Pairs) -> None:
        if np.ptp(_grades(pairs)) == 0:
            raise InputError(
                f"{pairs.source}: all {len(pairs):,} labels are the same, so a correlation with "
                "them is undefined (NaN).\nUse more pairs, with labels that differ."
            )

    def fit_baseline(self, cosines: np.ndarray, pairs: Pairs) -> list[float]:
        line = np.column_stack([cosines, np.ones_like(cosines)])
        return np.linalg.lstsq(line, _grades(pairs))[0].tolist()

    def baseline_probabilities(self, cosines: np.ndarray, fitted: Sequence[float]) -> np.ndarray:
        # Unclipped, so that the baseline's correlations are exactly those of the cosine.
        first, last = self.score_weights[[0, -1]]
        share = (np.polyval(fitted, cosines) - first) / (last - first)
        return np.column_stack([1 - share, np.zeros((len(share), len(self.labels) - 2)), share])

    def _spread(self, grades: np.ndarray) -> np.ndarray:
        """Share each grade between its two nearest anchors, so that it is their expectation."""
        anchors = self.score_weights
        return np.column_stack([np.interp(grades, anchors, row) for row in np.eye(len(anchors))])


def _grades(pairs: Pairs) -> np.ndarray:
    labels = labels_of(pairs)
    if isinstance(labels[0], str):
        raise InputError(
            f"{pairs.source}: similarity needs numbers as labels, and {labels[0]!r} is not one.\n"
            "Choose another column with --label, or train with --task classification."
        )
    return np.asarray(labels, dtype=np.float64)
