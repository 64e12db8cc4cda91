"""Labels that are classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.tasks.labels import label_key, truth_of
from keras_mpcnn.tasks.metrics import Metrics, accuracy_and_f1, best_threshold, rising_precisions
from keras_mpcnn.tasks.task import Task, labels_of


@dataclass(frozen=True)
class Multiclass(Task):
    name = "classification"
    kind = "multiclass"
    main_metric = "accuracy"

    @property
    def score_weights(self) -> np.ndarray | None:
        return None

    def describe(self) -> str:
        return f"classification into {', '.join(map(repr, self.labels))}"

    def classes(self, pairs: Pairs) -> np.ndarray:
        """Each row's place in `labels`, however its file spells the label."""
        labels = labels_of(pairs)
        places = {label: self._place(label, pairs.source) for label in dict.fromkeys(labels)}
        return np.array([places[label] for label in labels])

    def _place(self, label: Label, source: str) -> int:
        for meaning in (label_key, truth_of):
            known = [meaning(own) for own in self.labels]
            if None not in known and meaning(label) in known:
                return known.index(meaning(label))
        raise InputError(
            f"{source}: the label {label!r} is not one of the model's, which are "
            f"{', '.join(map(repr, self.labels))}.\n"
            "Use the labels of the training data, or choose another column with --label."
        )

    def targets(self, pairs: Pairs) -> np.ndarray:
        return np.eye(len(self.labels), dtype=np.float32)[self.classes(pairs)]

    def targets_of_scores(
        self, scores: np.ndarray, on_labelled: np.ndarray, labelled: Pairs
    ) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        def standard(values: np.ndarray) -> np.ndarray:
            return (values[:, None] - on_labelled.mean()) / on_labelled.std()

        # One more row for each class, so that the fit knows even one that these pairs lack.
        everything = np.arange(len(self.labels))
        inputs = np.vstack([standard(on_labelled), np.zeros((len(everything), 1))])
        fitted = LogisticRegression().fit(inputs, np.r_[self.classes(labelled), everything])
        return fitted.predict_proba(standard(scores))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        return np.column_stack([self.decide(probabilities), self.classes(pairs)])

    def summarize(self, outcomes: np.ndarray) -> Metrics:
        return accuracy_and_f1(outcomes[:, 0], outcomes[:, 1], len(self.labels))

    def fit_baseline(self, cosines: np.ndarray, pairs: Pairs) -> list[float]:
        """Each class's mean cosine. One that dev lacks gets 9, which no cosine is near."""
        classes = self.classes(pairs)
        members = [cosines[classes == place] for place in range(len(self.labels))]
        return [float(own.mean()) if len(own) else 9.0 for own in members]

    def baseline_probabilities(self, cosines: np.ndarray, fitted: Sequence[float]) -> np.ndarray:
        return np.eye(len(self.labels))[np.abs(cosines[:, None] - fitted).argmin(axis=1)]


@dataclass(frozen=True)
class Binary(Multiclass):
    """Two classes, the positive one last."""

    kind = "binary"

    threshold: float = 0.5

    @property
    def score_weights(self) -> np.ndarray:
        return np.array([0.0, 1.0])

    def describe(self) -> str:
        return f"classification, with {self.labels[1]!r} positive and {self.labels[0]!r} negative"

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return (self.scores(probabilities) >= self.threshold).astype(np.int64)

    def calibrated(self, probabilities: np.ndarray, pairs: Pairs) -> Self:
        return replace(
            self, threshold=best_threshold(self.scores(probabilities), self.classes(pairs))
        )

    def precision_curve(self, probabilities: np.ndarray, pairs: Pairs) -> list[Metrics]:
        return rising_precisions(self.scores(probabilities), self.classes(pairs))

    def fit_baseline(self, cosines: np.ndarray, pairs: Pairs) -> list[float]:
        return [best_threshold(cosines, self.classes(pairs))]

    def baseline_probabilities(self, cosines: np.ndarray, fitted: Sequence[float]) -> np.ndarray:
        # Shifted so that the cosine's own threshold falls on the model's.
        scores = cosines - fitted[0] + self.threshold
        return np.column_stack([1 - scores, scores])
