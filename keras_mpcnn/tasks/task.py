"""The interface that every task has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.tasks.metrics import Metrics


@dataclass(frozen=True)
class Task(ABC):
    """Turns labels into training targets, and a model's probabilities into scores and metrics.

    Every model ends in a softmax with one output for each of `labels`. In similarity, those are a
    few evenly spaced grades.
    """

    name: ClassVar[str]
    kind: ClassVar[str]  # as `name`, but "binary" or "multiclass" for classification
    main_metric: ClassVar[str]  # the one that chooses the best epoch

    labels: tuple[Label, ...]
    threshold: float | None = None

    @abstractmethod
    def describe(self) -> str:
        """The task in words, for messages."""

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "labels": list(self.labels), "threshold": self.threshold}

    # From labels to targets.

    @abstractmethod
    def targets(self, pairs: Pairs) -> np.ndarray:
        """The distribution over `labels` that each row should get: [rows, labels]."""

    def can_learn(self, pairs: Pairs) -> bool:
        """Whether the labels of these pairs are of this task's kind and within its range."""
        try:
            self.targets(pairs)
        except InputError:
            return False
        return True

    def grouped(self, pairs: Pairs) -> Pairs:
        """The pairs, with any groups that this task implies filled in."""
        return pairs

    def training_groups(self, pairs: Pairs) -> list[np.ndarray] | None:
        """The sets of rows that are ranked against each other in training, if any are."""
        return None

    # From probabilities to scores and decisions.

    @property
    @abstractmethod
    def score_weights(self) -> np.ndarray | None:
        """The score is the probabilities' sum under these weights. With None it is the largest."""

    @property
    def score_range(self) -> tuple[float, float]:
        weights = self.score_weights
        return (0.0, 1.0) if weights is None else (float(weights[0]), float(weights[-1]))

    def scores(self, probabilities: np.ndarray) -> np.ndarray:
        weights = self.score_weights
        return probabilities.max(axis=1) if weights is None else probabilities @ weights

    def decide(self, probabilities: np.ndarray) -> np.ndarray | None:
        """Each row's class, as an index into `labels`. None if the task has no classes."""
        return None

    def with_fitted_threshold(self, probabilities: np.ndarray, pairs: Pairs) -> Self:
        """This task with the threshold that suits these dev pairs, if it uses one."""
        return self

    def require_match_scores(self, purpose: str) -> None:
        """Raise unless a higher score means a better match, as ranking and search assume."""
        if self.score_weights is None:
            raise InputError(
                f"This model has {len(self.labels)} classes, so its score says how sure it is, and "
                f"not how good a match is.\nTo {purpose}, use a model of similarity, of ranking or "
                "of two classes."
            )

    # From probabilities and labels to metrics.

    @abstractmethod
    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        """One row for each unit that the bootstrap resamples: a pair or, in ranking, a query."""

    @property
    def extreme_outcomes(self) -> np.ndarray | None:
        """The outcomes of a unit that is all wrong and of one that is all right, if any can be."""
        return None

    @abstractmethod
    def summarize(self, outcomes: np.ndarray) -> Metrics:
        """The metrics of some outcomes, the main one first."""

    def metrics(self, probabilities: np.ndarray, pairs: Pairs) -> Metrics:
        return self.summarize(self.outcomes(probabilities, pairs))

    def check_labels(self, pairs: Pairs) -> None:
        """Raise if these labels can't be evaluated on, and say if they are read in another way."""
        self.targets(pairs)

    def check_measurable(self, pairs: Pairs) -> None:
        """As `check_labels`, but also raise if the main metric would be undefined."""
        self.check_labels(pairs)


def labels_of(pairs: Pairs) -> Sequence[Label]:
    if pairs.labels is None:
        raise InputError(
            f"{pairs.source}: no labels were found.\n"
            f"Add a column of labels, or name it with {argument('label')}."
        )
    return pairs.labels
