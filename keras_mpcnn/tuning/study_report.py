"""A study's results as JSON, Markdown and HTML."""

import base64
import re
from html import escape
from pathlib import Path
from typing import Any

from keras_mpcnn.evaluation import markdown_table
from keras_mpcnn.tuning import workspace
from keras_mpcnn.tuning.plots import violin_plot

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
  body {{ font: 15px/1.5 system-ui, sans-serif; color: #1f2937; max-width: 68rem; margin: 2rem auto;
         padding: 0 1rem; }}
  p {{ color: #4b5563; max-width: 48rem; }}
  div {{ overflow-x: auto; }}
  table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; margin: 1rem 0 2rem;
          font-size: 14px; }}
  th, td {{ padding: .4rem .6rem; text-align: right; border-bottom: 1px solid #e5e7eb;
           white-space: nowrap; }}
  th {{ border-bottom-color: #6b7280; }}
  th:first-child, td:first-child {{ text-align: left; padding-left: 0; }}
  img {{ width: 100%; max-width: 56rem; }}
</style>
<h1>{title}</h1>
<p>{method}</p>
<div><table>
{rows}
</table></div>
<img alt="Each variant's runs, with their mean and its interval" src="data:image/png;base64,{plot}">
</html>
"""


def write_report(results: dict[str, Any], out: Path) -> None:
    plot = violin_plot(results["variants"], results["split"])
    title, (heading, *rows) = f"Study: {results['name']}", _table(results)
    page = _PAGE.format(
        title=escape(title),
        method=escape(_method(results)),
        rows="\n".join([_html_row(heading, "th"), *(_html_row(row, "td") for row in rows)]),
        plot=base64.b64encode(plot).decode(),
    )
    markdown = f"# {_plain(title)}\n\n{study_text(results)}\n\n![Each variant's runs](study.png)\n"
    workspace.write_record(out / "study.json", results)
    for name, content in (
        ("study.png", plot),
        ("study.html", page.encode()),
        ("study.md", markdown.encode()),
    ):
        workspace.write_file(out / name, content)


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


def _html_row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _plain(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"([\\`*\[\]<>|&$~]|\b_|_\b)", r"\\\1", " ".join(text.split()))
