"""Labels that are classes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.tasks.labels import label_key, label_meaning, truth_of
from keras_mpcnn.tasks.metrics import Metrics, accuracy_and_f1, best_threshold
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
        """Each row's class as an index into `labels`, however its file spells the label."""
        class_of = self._classes_of_spellings(pairs)
        return np.array([class_of[label] for label in labels_of(pairs)])

    def _classes_of_spellings(self, pairs: Pairs) -> dict[Label, int]:
        spellings = list(dict.fromkeys(labels_of(pairs)))
        class_of = {label: self._class_named(label) for label in spellings}
        are_yes_or_no = len(self.labels) == 2 and None not in map(truth_of, spellings)
        if None in class_of.values() and are_yes_or_no:
            return {label: int(bool(truth_of(label))) for label in spellings}
        if unknown := [label for label, index in class_of.items() if index is None]:
            raise InputError(
                f"{pairs.source}: the label {unknown[0]!r} is not one of the model's, which are "
                f"{', '.join(map(repr, self.labels))}.\nUse the labels of the training data, or "
                f"choose another column with {argument('label')}."
            )
        return {label: index for label, index in class_of.items() if index is not None}

    def _class_named(self, label: Label) -> int | None:
        for meaning in (label_key, label_meaning):
            if meaning(label) in (known := list(map(meaning, self.labels))):
                return known.index(meaning(label))
        return None

    def check_labels(self, pairs: Pairs) -> None:
        readings = [
            f"{label_key(label)!r} as {self.labels[index]!r}"
            for label, index in self._classes_of_spellings(pairs).items()
            if label_key(label) != label_key(self.labels[index])
        ]
        if readings:
            log.info(f"{pairs.source}: taking {' and '.join(dict.fromkeys(readings))}.")

    def targets(self, pairs: Pairs) -> np.ndarray:
        return np.eye(len(self.labels), dtype=np.float32)[self.classes(pairs)]

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        return np.column_stack([self.decide(probabilities), self.classes(pairs)])

    @property
    def extreme_outcomes(self) -> np.ndarray:
        return np.array([[0, 1], [1, 1]])  # F1 counts only the pairs that have class 1 in them

    def summarize(self, outcomes: np.ndarray) -> Metrics:
        return accuracy_and_f1(outcomes[:, 0], outcomes[:, 1], len(self.labels))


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

    def has_both_classes(self, pairs: Pairs) -> bool:
        return bool(np.ptp(self.classes(pairs)))

    def with_fitted_threshold(self, probabilities: np.ndarray, pairs: Pairs) -> Self:
        if not self.has_both_classes(pairs):
            return self
        threshold = best_threshold(self.scores(probabilities), self.classes(pairs))
        return replace(self, threshold=threshold)
