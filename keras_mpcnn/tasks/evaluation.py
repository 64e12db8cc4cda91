"""A model's metrics, with confidence intervals, beside the baseline and against another model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from keras_mpcnn._utils.formatting import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks.metrics import Metrics, bootstrap_intervals
from keras_mpcnn.tasks.task import Task

_TIE = 1e-4  # an untrained model is its baseline, but for the rounding of two engines


class Evaluation(TypedDict):
    """What `Matcher.evaluate` returns. A metric that is undefined on the data is None."""

    rows: int
    metrics: dict[str, float]
    intervals: dict[str, list[float]]  # each metric's 95% bootstrap interval
    baseline: dict[str, float]  # the same metrics, for a cosine that needs no training
    queries: NotRequired[int]  # these two only when search or linking is measured
    corpus: NotRequired[int]
    difference: NotRequired[dict[str, dict[str, Any]]]  # each metric's `value` and `interval`


@dataclass(frozen=True)
class Measurement:
    """How a model and its baseline did on each unit of some data, such as a pair or a query."""

    sizes: Mapping[str, int]  # `rows`, and any others that an `Evaluation` has
    outcomes: np.ndarray
    baseline_outcomes: np.ndarray
    summarize: Callable[[np.ndarray], Metrics]  # gives the main metric first
    extremes: np.ndarray | None  # as in `Task.extreme_outcomes`

    def evaluation(self) -> Evaluation:
        """The metrics and their intervals."""
        metrics, baseline = self.summarize(self.outcomes), self.summarize(self.baseline_outcomes)
        intervals = bootstrap_intervals(self._with_extremes(), self.summarize)
        return without_nan(
            {**self.sizes, "metrics": metrics, "intervals": intervals, "baseline": baseline}
        )

    def difference(self, other: "Measurement") -> dict[str, dict[str, Any]]:
        """Each metric less the other model's. The bootstrap draws the same units for both."""
        # Each model gets the extreme unit right that the other gets wrong.
        our_outcomes, their_outcomes = self._with_extremes(), other._with_extremes(order=-1)

        def summarize(units: np.ndarray) -> Metrics:
            ours, theirs = (
                self.summarize(our_outcomes[units]),
                other.summarize(their_outcomes[units]),
            )
            return {name: ours[name] - theirs[name] for name in ours}

        values = summarize(np.arange(len(self.outcomes)))
        intervals = bootstrap_intervals(np.arange(len(our_outcomes)), summarize)
        return without_nan({n: {"value": values[n], "interval": intervals[n]} for n in values})

    def _with_extremes(self, order: int = 1) -> np.ndarray:
        """A bootstrap draws only what it has seen, and so would take a perfect score for certain.

        One more miss and one more hit, as in Laplace's rule, widen an interval by little unless
        the metric rests on few units, such as the positives behind an F1.
        """
        if self.extremes is None:
            return self.outcomes
        return np.concatenate([self.outcomes, self.extremes[::order]])


def warn_of_weak_result(source: str, evaluation: Mapping[str, Any]) -> None:
    """Warn if the main metric of an `Evaluation` is undefined, or if the baseline's is better."""
    main, ours = next(iter(evaluation["metrics"].items()))
    baseline = evaluation["baseline"][main]
    if ours is None:
        log.warning(
            f"{source}: the correlations are undefined (NaN), because all the labels or all the "
            "scores are the same. Use more pairs, with labels that differ."
        )
    elif baseline is not None and ours < baseline - _TIE:
        log.warning(
            f"{source}: the model does not beat the baseline, which needs no training "
            f"({main} {ours:.4f} against {baseline:.4f}). Try more labels or a teacher."
        )


def measure(
    task: Task, pairs: Pairs, probabilities: np.ndarray, baseline_probabilities: np.ndarray
) -> Measurement:
    ours, baseline = (task.outcomes(p, pairs) for p in (probabilities, baseline_probabilities))
    return Measurement({"rows": len(pairs)}, ours, baseline, task.summarize, task.extreme_outcomes)


def evaluate(
    task: Task, pairs: Pairs, probabilities: np.ndarray, baseline_probabilities: np.ndarray
) -> Evaluation:
    """Measure a model's output on labelled pairs, and the baseline's."""
    return measure(task, pairs, probabilities, baseline_probabilities).evaluation()
