"""A study's results as JSON, Markdown and HTML."""

import re
from pathlib import Path
from typing import Any

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.markdown import markdown_table
from keras_mpcnn.report.figures import as_image_source, as_png
from keras_mpcnn.report.page import render
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.plots import violin_plot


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
