"""Evaluations as text, for the terminal and the model card."""

from collections.abc import Mapping
from typing import Any

from keras_mpcnn._utils.markdown import markdown_table


def evaluation_table(evaluations: Mapping[str, Mapping[str, Any]]) -> str:
    """A Markdown table of evaluations, each under the name of its data."""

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


def training_table(metrics: Mapping[str, Any]) -> str:
    """The same table for the dev and test results in `Matcher.metrics`."""
    parts = ("rows", "intervals", "baseline")
    return evaluation_table(
        {
            split: {"metrics": metrics[split]} | {part: metrics[part][split] for part in parts}
            for split in metrics["baseline"]
        }
    )
