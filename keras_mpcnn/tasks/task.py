"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.metrics import Metrics


@dataclass(frozen=True)
class Task(ABC):
    """Turns labels into targets, and the probabilities of its `labels` into scores and metrics."""

    name: ClassVar[str]
    kind: ClassVar[str]  # the name, but it tells two classes from more: presets depend on it
    main_metric: ClassVar[str]

    labels: tuple[Label, ...]
    threshold: float | None = None

    @property
    @abstractmethod
    def score_weights(self) -> np.ndarray | None:
        """The score is the probabilities' sum under these weights, or else their maximum."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def targets(self, pairs: Pairs) -> np.ndarray:
        """The distribution over `labels` that each row should get."""

    @abstractmethod
    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        """One row for each independent trial, for `summarize` and for the bootstrap."""

    @abstractmethod
    def summarize(self, outcomes: np.ndarray) -> Metrics: ...

    @abstractmethod
    def fit_baseline(self, cosines: np.ndarray, pairs: Pairs) -> list[float]:
        """The few numbers that `baseline_probabilities` needs."""

    @abstractmethod
    def baseline_probabilities(self, cosines: np.ndarray, fitted: Sequence[float]) -> np.ndarray:
        """Cosines in the form of a model's output, so that the same metrics apply."""

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        weights = self.score_weights
        return probabilities.max(axis=1) if weights is None else probabilities @ weights

    def decide(self, probabilities: np.ndarray) -> np.ndarray | None:
        """Each row's place in `labels`, if the task has classes."""
        return None

    def metrics(self, probabilities: np.ndarray, pairs: Pairs) -> Metrics:
        return self.summarize(self.outcomes(probabilities, pairs))

    def calibrated(self, probabilities: np.ndarray, pairs: Pairs) -> Self:
        """This task with the threshold that suits these dev pairs, if it has one."""
        return self

    def grouped(self, pairs: Pairs) -> Pairs:
        """The pairs, with the groups that this task implies."""
        return pairs

    def training_groups(self, pairs: Pairs) -> list[np.ndarray] | None:
        """The rows that compete with each other in training, if any do."""
        return None

    def check_measurable(self, pairs: Pairs) -> None:
        """Raise, before any training, if the main metric could not be had on these pairs."""
        self.targets(pairs)

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "labels": list(self.labels), "threshold": self.threshold}


def labels_of(pairs: Pairs) -> Sequence[Label]:
    if pairs.labels is None:
        raise InputError(
            f"{pairs.source}: no labels were found.\n"
            "Add a column of labels, or name it with --label."
        )
    return pairs.labels
