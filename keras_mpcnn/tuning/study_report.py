"""A study's results: their paired statistics, as JSON, Markdown and HTML."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.report.page import render
from keras_mpcnn.report.plots import as_image_source, as_png
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.plots import violin_plot

Values = Sequence[float | None]  # one for each trial, and None where it diverged


_RANGES = {"pearson": (-1, 1), "spearman": (-1, 1), "mse": (0, math.inf)}  # the rest are shares


def summarize(runs: dict[str, list[dict[str, Any]]], split: str) -> list[dict[str, Any]]:
    """Compare each variant with the first: on `split` as `metrics`, and on dev as `dev`."""
    names = next(run["dev"] for its_runs in runs.values() for run in its_runs if run["dev"])

    def values(variant: str, part: str, metric: str) -> Values:
        return [run[part] and run[part][metric] for run in runs[variant]]

    def on(part: str, variant: str) -> dict[str, Any]:
        baseline = next(iter(runs))
        return {
            m: paired(values(variant, part, m), values(baseline, part, m), _RANGES.get(m, (0, 1)))
            for m in names
        }

    return [
        {
            "name": variant,
            "parameters": its_runs[0]["parameters"],
            "diverged": sum(not run["dev"] for run in its_runs),
            "metrics": on(split, variant),
            "dev": on("dev", variant),
        }
        for variant, its_runs in runs.items()
    ]


def paired(
    values: Values, baseline: Values, limits: tuple[float, float] = (-1, 1)
) -> dict[str, Any]:
    """The mean, its 95% t-interval within `limits`, and the median difference from the baseline."""
    converged = [value for value in values if value is not None]
    changes = [
        v - b for v, b in zip(values, baseline, strict=True) if v is not None and b is not None
    ]
    mean, interval = float(np.mean(converged)) if converged else None, None
    if len(converged) > 1:
        reach = (
            stats.t.ppf(0.975, len(converged) - 1)
            * np.std(converged, ddof=1)
            / len(converged) ** 0.5
        )
        interval = np.clip([mean - reach, mean + reach], *limits).tolist()
    delta = float(np.median(changes)) if changes else None
    return {"values": list(values), "mean": mean, "interval": interval, "delta": delta}


def write_report(results: dict[str, Any], out: Path) -> None:
    plot, title = violin_plot(results["variants"], results["split"]), f"Study: {results['name']}"
    shown = {"method": _method(results), "table": _table(results), "plot": as_image_source(plot)}
    page = render("study.html", results, **shown)
    markdown = f"# {_plain(title)}\n\n{study_text(results)}\n\n![Each variant's runs](study.png)\n"
    workspace.write_record(out / "study.json", results)
    for name, content in (
        ("study.png", as_png(plot)),
        ("study.html", page.html.encode()),
        ("study.md", markdown.encode()),
    ):
        atomic.write(out / name, content)


def study_text(results: dict[str, Any]) -> str:
    rows = [[_plain(name), *cells] for name, *cells in _table(results)]
    return f"{_plain(_method(results))}\n\n{markdown_table(rows)}"


def _method(results: dict[str, Any]) -> str:
    diverged = [f"{v['diverged']} of {v['name']}" for v in results["variants"] if v["diverged"]]
    fixed = ", ".join(f"{name}={value}" for name, value in results["options"].items())
    return (
        f"Each variant was trained under the same {len(results['configurations'])} configurations, "
        f"on {results['data']} with the vectors {results['vectors']}{fixed and ' and '}{fixed}. "
        f"The figures are means on the {results['split']} set, with 95% t-intervals. Δ is the "
        "median of the paired differences from the first variant."
        + (f" Runs that diverged are left out: {', '.join(diverged)}." if diverged else "")
    )


def _table(results: dict[str, Any]) -> list[list[str]]:
    def number(value: float | None, sign: str = "") -> str:
        return "–" if value is None else f"{value:{sign}.4f}"

    metrics = list(results["variants"][0]["metrics"])[:2]
    rows = [
        [
            "variant",
            "parameters",
            *(c for m in metrics for c in (m, "interval", "Δ")),
            f"Δ dev {metrics[0]}",
        ]
    ]
    for place, variant in enumerate(results["variants"]):
        row = [variant["name"], f"{variant['parameters']:,}"]
        for summary in map(variant["metrics"].get, metrics):
            interval = " to ".join(map(number, summary["interval"] or [None]))
            row += [
                number(summary["mean"]),
                interval,
                number(summary["delta"], "+") if place else "",
            ]
        rows.append([*row, number(variant["dev"][metrics[0]]["delta"], "+") if place else ""])
    return rows


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", " ".join(text.split()))
