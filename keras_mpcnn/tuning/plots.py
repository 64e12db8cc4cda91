"""The plots of `mpcnn tune` and `mpcnn study`."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from keras_mpcnn.report.plots import BLUE, GREY, ORANGE, tidy
from keras_mpcnn.tuning.space import Range, Space


def search_plot(trials: list[dict[str, Any]], winner: dict[str, Any], space: Space) -> Figure:
    """Each trial's dev score against each option."""
    columns = min(len(space), 3)
    rows = math.ceil(len(space) / columns)
    figure = Figure((max(3.4 * columns, 5), 2.6 * rows + 0.5), layout="constrained")
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    converged = [trial for trial in trials if not trial["diverged"]]
    styles: list[tuple[str, list[Any], dict[str, Any]]] = [
        ("trial", converged, {"color": BLUE}),
        (
            "untuned",
            [t for t in converged if t["trial"] == 1],
            {"color": GREY, "marker": "s", "s": 45},
        ),
        ("winner", [winner], {"color": ORANGE, "marker": "*", "s": 170}),
    ]
    for place, (panel, (name, values)) in enumerate(zip(panels, space.items(), strict=False)):
        choices = sorted({trial["options"][name] for trial in converged}, key=_numbers_first)
        if isinstance(values, list):
            panel.set_xticks(range(len(choices)), map(_spelled, choices))
            panel.set_xlim(-0.5, len(choices) - 0.5)
        elif values.log and min(choices) > 0:
            panel.set_xscale("log")
            panel.set_xticks(
                ticks := np.geomspace(values.low, values.high, 4), (f"{t:.2g}" for t in ticks)
            )
            panel.minorticks_off()
            panel.set_xlim(min(values.low, *choices) / 1.2, max(values.high, *choices) * 1.2)
        for label, shown, style in styles:
            xs = [trial["options"][name] for trial in shown]
            xs = xs if isinstance(values, Range) else [choices.index(x) for x in xs]
            panel.scatter(xs, [trial["score"] for trial in shown], label=label, zorder=3, **style)
        panel.set_xlabel(name)
        if place % columns == 0:
            panel.set_ylabel("dev " + " + ".join(list(winner["dev"])[:2]))
        tidy(panel, "y")
    for panel in panels[len(space) :]:
        panel.remove()
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return figure


def violin_plot(variants: list[dict[str, Any]], split: str) -> Figure:
    """Each variant's runs, their mean and its interval, for the first two metrics.

    The panels are one above the other, so that the plot can be read on a phone.
    """
    metrics = list(variants[0]["metrics"])[:2]
    names = [textwrap.fill(variant["name"], 20) for variant in variants]
    row_height = max(0.45, 0.2 * max(len(name.splitlines()) for name in names))
    figure = Figure((5.5, 2 * (row_height * len(variants) + 0.8)), layout="constrained")
    for panel, metric in zip(figure.subplots(2, 1), metrics, strict=True):
        for place, variant in enumerate(variants):
            summary, color = variant["metrics"][metric], BLUE if place else GREY
            values = [value for value in summary["values"] if value is not None]
            if len(set(values)) > 1:
                parts = panel.violinplot(
                    [values], [place], orientation="horizontal", widths=0.8, showextrema=False
                )
                parts["bodies"][0].set(facecolor=color, alpha=0.22)
            if summary["interval"]:
                panel.plot(summary["interval"], [place + 0.2] * 2, color=color, linewidth=1.2)
                panel.plot(summary["mean"], place + 0.2, "D", color=color, markersize=4)
            panel.plot(values, [place] * len(values), "o", color=color, markersize=4.5, alpha=0.85)
        panel.set_yticks(range(len(variants)), names, parse_math=False)
        panel.set_ylim(len(variants) - 0.45, -0.55)
        panel.set_xlabel(f"{split} {metric}")
        panel.locator_params(axis="x", nbins=4)
        tidy(panel, "x")
    return figure


def _spelled(value: Any) -> str:
    return (",".join(map(str, value)) or "none") if isinstance(value, tuple) else str(value)


def _numbers_first(value: Any) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float) else (True, str(value))
