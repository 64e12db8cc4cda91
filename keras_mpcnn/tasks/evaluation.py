"""A model's metrics on labelled pairs, with confidence intervals and beside the baseline."""

import math
from typing import NotRequired, TypedDict

import numpy as np

from keras_mpcnn._utils.json_values import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks.metrics import bootstrap_intervals
from keras_mpcnn.tasks.task import Task


class Evaluation(TypedDict):
    """What `Matcher.evaluate` returns. A metric that is undefined on the data is None."""

    rows: int
    metrics: dict[str, float]
    intervals: dict[str, list[float]]  # each metric's 95% bootstrap interval
    baseline: dict[str, float]  # the same metrics, for a cosine that needs no training
    queries: NotRequired[int]  # these two only when search is measured
    corpus: NotRequired[int]


def evaluate(
    task: Task, pairs: Pairs, probabilities: np.ndarray, baseline_probabilities: np.ndarray
) -> Evaluation:
    """Measure a model's output and the baseline's, and warn if the baseline is as good."""
    outcomes = task.outcomes(probabilities, pairs)
    metrics, baseline = task.summarize(outcomes), task.metrics(baseline_probabilities, pairs)

    main = task.main_metric
    if math.isnan(metrics[main]):
        log.warning(
            f"{pairs.source}: the correlations are undefined (NaN), because all the labels or all "
            "the scores are the same. Use more pairs, with labels that differ."
        )
    elif metrics[main] <= baseline[main]:
        log.warning(
            f"{pairs.source}: the model does not beat the baseline, which needs no training "
            f"({main} {metrics[main]:.4f} against {baseline[main]:.4f}). Try more labels or "
            "a teacher."
        )
    intervals = bootstrap_intervals(outcomes, task.summarize)
    return without_nan(
        {"rows": len(pairs), "metrics": metrics, "intervals": intervals, "baseline": baseline}
    )
