"""A model's metrics, with confidence intervals, beside the baseline and against another model."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from keras_mpcnn._utils.json_values import without_nan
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

    source: str
    sizes: Mapping[str, int]  # `rows`, and any others that an `Evaluation` has
    outcomes: np.ndarray
    baseline_outcomes: np.ndarray
    summarize: Callable[[np.ndarray], Metrics]  # gives the main metric first

    def evaluation(self) -> Evaluation:
        """The metrics and their intervals. It warns if the baseline is better."""
        metrics, baseline = self.summarize(self.outcomes), self.summarize(self.baseline_outcomes)
        main = next(iter(metrics))
        if math.isnan(metrics[main]):
            log.warning(
                f"{self.source}: the correlations are undefined (NaN), because all the labels or "
                "all the scores are the same. Use more pairs, with labels that differ."
            )
        elif metrics[main] < baseline[main] - _TIE:
            log.warning(
                f"{self.source}: the model does not beat the baseline, which needs no training "
                f"({main} {metrics[main]:.4f} against {baseline[main]:.4f}). Try more labels or "
                "a teacher."
            )
        intervals = bootstrap_intervals(self.outcomes, self.summarize)
        return without_nan(
            {**self.sizes, "metrics": metrics, "intervals": intervals, "baseline": baseline}
        )

    def difference(self, other: "Measurement") -> dict[str, dict[str, Any]]:
        """Each metric less the other model's. The bootstrap draws the same units for both."""

        def summarize(units: np.ndarray) -> Metrics:
            ours, theirs = (each.summarize(each.outcomes[units]) for each in (self, other))
            return {name: ours[name] - theirs[name] for name in ours}

        units = np.arange(len(self.outcomes))
        values, intervals = summarize(units), bootstrap_intervals(units, summarize)
        return without_nan({n: {"value": values[n], "interval": intervals[n]} for n in values})


def measure(
    task: Task, pairs: Pairs, probabilities: np.ndarray, baseline_probabilities: np.ndarray
) -> Measurement:
    ours, baseline = (task.outcomes(p, pairs) for p in (probabilities, baseline_probabilities))
    return Measurement(pairs.source, {"rows": len(pairs)}, ours, baseline, task.summarize)


def evaluate(
    task: Task, pairs: Pairs, probabilities: np.ndarray, baseline_probabilities: np.ndarray
) -> Evaluation:
    """Measure a model's output on labelled pairs, and the baseline's."""
    return measure(task, pairs, probabilities, baseline_probabilities).evaluation()
