"""A model's metrics on some pairs, with intervals and beside the baseline."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.metrics import bootstrap_intervals
from keras_mpcnn.text.encoded import EncodedTexts

Evaluation = dict[str, Any]


def evaluate(trained: TrainedModel, pairs: Pairs, probabilities: np.ndarray) -> Evaluation:
    """`{"rows", "metrics", "intervals", "baseline"}`. An undefined metric is None."""
    task = trained.task
    outcomes = task.outcomes(probabilities, pairs)
    metrics = task.summarize(outcomes)
    baseline = task.metrics(baseline_probabilities(trained, pairs), pairs)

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
    return without_nan(
        {
            "rows": len(pairs),
            "metrics": metrics,
            "intervals": bootstrap_intervals(outcomes, task.summarize),
            "baseline": baseline,
        }
    )


def baseline_probabilities(trained: TrainedModel, pairs: Pairs) -> np.ndarray:
    a, b = (EncodedTexts.of(texts, trained.tokenizer) for texts in (pairs.text_a, pairs.text_b))
    cosines = trained.baseline_embedder.cosines(a, b)
    return trained.task.baseline_probabilities(cosines, trained.baseline)


def without_nan(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, Mapping):
        return {key: without_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def splits_of(metrics: Mapping[str, Any]) -> dict[str, Evaluation]:
    """Each split's evaluation, out of a training's metrics."""
    return {
        split: {"metrics": metrics[split]}
        | {part: metrics[part][split] for part in ("rows", "intervals", "baseline")}
        for split in metrics["baseline"]
    }


def metrics_table(evaluations: Mapping[str, Evaluation]) -> str:
    """Evaluations by name, as a Markdown table that also reads well in a terminal."""

    def number(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.4f}"

    rows = [["set", "rows", "metric", "model", "95% interval", "baseline"]]
    for name, evaluation in evaluations.items():
        heading = [name, f"{evaluation['rows']:,}"]
        for metric, value in evaluation["metrics"].items():
            interval = " to ".join(map(number, evaluation["intervals"][metric]))
            rows.append(
                [*heading, metric, number(value), interval, number(evaluation["baseline"][metric])]
            )
            heading = ["", ""]
    return markdown_table(rows)


def markdown_table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
