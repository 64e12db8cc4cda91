"""What every task provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.tasks.metrics import Metrics


@dataclass(frozen=True)
class Task(ABC):
    """Turns labels into targets, and the probabilities of its `labels` into scores and metrics."""

    name: ClassVar[str]
    kind: ClassVar[str]  # the name, but it tells two classes from more: presets depend on it
    main_metric: ClassVar[str]
    cosine_weight: ClassVar[float] = 0.0  # in search, on the log of the odds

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
    def targets_of_scores(
        self, scores: np.ndarray, on_labelled: np.ndarray, labelled: Pairs
    ) -> np.ndarray:
        """Targets for a teacher's `scores`, from how its scores on some pairs meet their labels."""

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

    def can_learn(self, pairs: Pairs) -> bool:
        """Whether these labels are of this task's own kind and range."""
        try:
            self.targets(pairs)
        except InputError:
            return False
        return True

    def check_measurable(self, pairs: Pairs) -> None:
        """Raise, before any training, if the main metric could not be had on these pairs."""
        self.targets(pairs)

    @property
    def score_range(self) -> tuple[float, float]:
        weights = self.score_weights
        return (0.0, 1.0) if weights is None else (float(weights[0]), float(weights[-1]))

    @property
    def match_threshold(self) -> float:
        """The score from which two texts count as the same."""
        low, high = self.score_range
        # On the scale of STS, 4 of 5 means "mostly equivalent".
        return low + 0.8 * (high - low) if self.threshold is None else self.threshold

    def search_scores(self, scores: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        """The scores of shortlisted pairs, given their cosines there."""
        return scores

    def precision_curve(self, probabilities: np.ndarray, pairs: Pairs) -> list[Metrics]:
        """Thresholds with their precision and recall, if there is a positive class."""
        return []

    def check_scores_matches(self, purpose: str) -> None:
        if self.score_weights is None:
            raise InputError(
                f"This model has {len(self.labels)} classes, so its score says how sure it is, and "
                f"not how good a match is.\nTo {purpose}, use a model of similarity, of ranking or "
                "of two classes."
            )

    def check_threshold(self, threshold: float) -> None:
        low, high = self.score_range
        scale = f"this model's scores go from {low:g} to {high:g}"
        if np.isnan(threshold):
            raise InputError(f"The threshold is not a number, and {scale}.\nGive such a score.")
        if not low <= threshold <= high:
            passing = "every" if threshold < low else "no"
            log.warning(f"The threshold is {threshold:g}, but {scale}, so {passing} pair passes.")

    def to_json(self) -> dict[str, Any]:
        return {"task": self.name, "labels": list(self.labels), "threshold": self.threshold}


def labels_of(pairs: Pairs) -> Sequence[Label]:
    if pairs.labels is None:
        raise InputError(
            f"{pairs.source}: no labels were found.\n"
            "Add a column of labels, or name it with --label."
        )
    return pairs.labels
