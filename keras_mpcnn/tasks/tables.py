"""Evaluations as text, for the terminal and the model card."""

from collections.abc import Mapping
from typing import Any

from keras_mpcnn._utils.formatting import markdown_table


def evaluation_table(evaluations: Mapping[str, Mapping[str, Any]]) -> str:
    """A Markdown table of evaluations, each under the name of its data."""
    rows = [["set", "rows", "metric", "model", "95% interval", "baseline"]]
    for name, evaluation in evaluations.items():
        heading = [name, f"{evaluation['rows']:,}"]
        for metric, value in evaluation["metrics"].items():
            interval = " to ".join(map(_number, evaluation["intervals"][metric]))
            rows.append(
                [
                    *heading,
                    metric,
                    _number(value),
                    interval,
                    _number(evaluation["baseline"][metric]),
                ]
            )
            heading = ["", ""]
    return markdown_table(rows)


def training_table(metrics: Mapping[str, Any]) -> str:
    """The same table for the results in `Matcher.metrics`: dev, any cross-validation, and test."""
    evaluations = {}
    for split in metrics["baseline"]:
        # Routing has a metric of its own. The others are of pairs that training made up.
        shown = {"top_1": metrics[split]["top_1"]} if "top_1" in metrics[split] else metrics[split]
        parts = {part: metrics[part][split] for part in ("rows", "intervals", "baseline")}
        evaluations[split] = {"metrics": shown, **parts}
        if split == "dev" and "cross_validation" in metrics:
            evaluations["train and dev, cross-validated"] = metrics["cross_validation"]
    return evaluation_table(evaluations)


def difference_table(difference: Mapping[str, Mapping[str, Any]]) -> str:
    """A Markdown table of the `difference` of an evaluation."""
    rows = [["metric", "this model less the other", "95% interval"]]
    for metric, own in difference.items():
        interval = " to ".join(_number(end, "+") for end in own["interval"])
        rows.append([metric, _number(own["value"], "+"), interval])
    return markdown_table(rows)


def _number(value: float | None, sign: str = "") -> str:
    return "undefined" if value is None else f"{value:{sign}.4f}"
