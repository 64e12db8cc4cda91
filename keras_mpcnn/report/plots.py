"""The style of all plots, their conversion to PNG and SVG, and the plots of `mpcnn report`.

Each of those has one panel, so that the page can put two side by side on a desktop and one above
the other on a phone. Legends go above the panel, where they can't cover a line.
"""

import base64
import io
import warnings
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from keras_mpcnn.tasks.metrics import calibration, precision_and_recall

BLUE, ORANGE, GREY = "#2a6fb0", "#d9730d", "#6b7280"

_LAST_RANK = 10
_LINE_STYLES = [(BLUE, "o-"), (GREY, "s-")]

Plots = dict[str, Figure]  # each under a description, which becomes the image's alt text


def tidy(panel: Axes, grid: Any = "both") -> None:
    """Give a panel two light axes and a faint grid."""
    panel.spines[["top", "right"]].set_visible(False)
    panel.spines[["left", "bottom"]].set_color("#9ca3af")
    panel.tick_params(color="#9ca3af")
    panel.grid(axis=grid, color="#e5e7eb")
    panel.set_axisbelow(True)


def as_png(figure: Figure) -> bytes:
    return _saved(figure, "png", {})


def as_image_source(figure: Figure) -> str:
    """An SVG as a data URL. Its text is left to the browser, which has fonts for every script."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mpcnn"}):
        svg = _saved(figure, "svg", {"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _saved(figure: Figure, format: str, metadata: dict[str, None]) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(content, format=format, dpi=150, metadata=metadata)
    return content.getvalue()


def learning_curves(training: dict[str, Any]) -> Plots:
    """The training loss and the first two dev metrics by epoch, from `Matcher.metrics`.

    The starting model, if it was measured, is epoch 0. An untrained model has no curves.
    """
    history = training["history"]
    if not history:
        return {}
    dev_by_epoch = {0: training["start"]} if training.get("start") else {}
    dev_by_epoch |= {record["epoch"]: record["dev"] for record in history}
    epochs = list(dev_by_epoch)

    loss, dev = _panel("epoch", "training loss"), _panel("epoch", "on the dev set")
    losses = {record["epoch"]: record["loss"] for record in history}
    loss.plot(list(losses), list(losses.values()), "o-", color=BLUE, markersize=4, label="loss")
    for name, (color, style) in zip(history[0]["dev"], _LINE_STYLES, strict=False):
        values = np.array([metrics[name] for metrics in dev_by_epoch.values()], float)
        dev.plot(epochs, values, style, color=color, markersize=4, label=name)
    for panel in (loss, dev):
        _mark(panel, training["best_epoch"], "epoch kept")
        panel.set(xlim=(min(epochs[0], training["best_epoch"]) - 0.5, epochs[-1] + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    on_dev = {"The dev metrics by epoch": dev} if history[0]["dev"] else {}
    return _finished({"The training loss by epoch": loss} | on_dev)


def scatter(scores: np.ndarray, labels: np.ndarray) -> Plots:
    """A similarity model's scores against the labels, and a histogram of its errors."""
    points, errors = _panel("label", "score"), _panel("error (score minus label)", "pairs")
    ends = [min(labels.min(), scores.min()), max(labels.max(), scores.max())]
    opacity = float(np.clip(12 / np.sqrt(len(scores)), 0.03, 0.7))
    points.scatter(labels, scores, s=14, color=BLUE, alpha=opacity, linewidths=0, rasterized=True)
    points.plot(ends, ends, color=ORANGE, linestyle="--", linewidth=1.2, label="no error")
    errors.hist(scores - labels, bins=41, color=BLUE)
    errors.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    _mark(errors, 0, "no error")
    return _finished({"Scores against labels": points, "A histogram of the errors": errors})


def precision_recall(scores: np.ndarray, positive: np.ndarray, threshold: float) -> Plots:
    """The precision-recall curve, and both measures against the threshold."""
    curve, both = _panel("recall", "precision"), _panel("threshold", "precision and recall")
    values, precisions, recalls = precision_and_recall(scores, positive)
    curve.plot(recalls, precisions, color=BLUE, label="model")
    if (chosen := np.searchsorted(values, threshold)) < len(values):
        curve.plot(recalls[chosen], precisions[chosen], "o", color=ORANGE, label="threshold")
    curve.axhline(positive.mean(), color=GREY, linestyle=":", label="chance")
    curve.set(xlim=(0, 1.02), ylim=(0, 1.03))
    both.plot(values, precisions, color=BLUE, label="precision")
    both.plot(values, recalls, color=GREY, label="recall")
    _mark(both, threshold, "threshold")
    both.set(xlim=(0, 1), ylim=(0, 1.03))
    return _finished({"Precision against recall": curve, "Both against the threshold": both})


def reliability(scores: np.ndarray, positive: np.ndarray) -> Plots:
    """How often the pairs of each probability are positive, and how many pairs each point has."""
    curve, counts = _panel("probability", "share that is positive"), _panel("probability", "pairs")
    means, shares, _ = calibration(scores, positive)
    curve.plot(means, shares, "o-", color=BLUE, markersize=4, label="model")
    curve.plot([0, 1], [0, 1], color=ORANGE, linestyle="--", linewidth=1.2, label="no error")
    curve.set(xlim=(-0.02, 1.02), ylim=(-0.03, 1.03))
    classes = [scores[positive == label] for label in (0, 1)]
    names = ["negative", "positive"]
    counts.hist(
        classes, 10, range=(0, 1), stacked=True, color=[GREY, BLUE], label=names, rwidth=0.9
    )
    counts.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return _finished({"The reliability curve": curve, "Pairs by probability": counts})


def spread(scores: np.ndarray, threshold: float) -> Plots:
    """A histogram of a job's scores, with its threshold."""
    panel = _panel("score", "rows")
    ends = scores.min(initial=min(threshold, 0)), scores.max(initial=max(threshold, 1))
    panel.hist(scores, 40, range=ends, color=BLUE)
    panel.set_yscale("symlog", linthresh=1, linscale=0.5)
    panel.yaxis.set_major_formatter("{x:,.0f}")
    _mark(panel, threshold, "threshold")
    return _finished({"Rows by their best score": panel})


def ranks(model: np.ndarray, baseline: np.ndarray) -> Plots:
    """Where each query's first right answer is ranked, by the model and by the baseline."""
    counts = _panel("rank of the first right answer", "queries")
    shares = _panel("k", "right answer in the top k")
    places = np.arange(1, _LAST_RANK + 1)
    for name, found_at, color, offset in (
        ("model", model, BLUE, -0.2),
        ("baseline", baseline, GREY, 0.2),
    ):
        heights = np.bincount(np.minimum(found_at, _LAST_RANK), minlength=_LAST_RANK + 1)[1:]
        counts.bar(places + offset, heights, 0.4, color=color, label=name)
        found = (found_at[:, None] <= places).mean(axis=0)
        shares.plot(places, found, "o-", color=color, markersize=4, label=name)
    counts.set_xticks(places, [*map(str, places[:-1]), f"{_LAST_RANK}+"])
    counts.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    shares.set(xticks=places, ylim=(0, 1.03))
    shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _finished({"Queries by rank": counts, "The share answered in the top k": shares})


def _panel(xlabel: str, ylabel: str) -> Axes:
    panel = Figure((4.4, 3.2), layout="constrained").add_subplot(xlabel=xlabel, ylabel=ylabel)
    tidy(panel)
    return panel


def _mark(panel: Axes, x: float, label: str) -> None:
    panel.axvline(x, color=ORANGE, linestyle="--", linewidth=1.2, label=label)


def _finished(panels: dict[str, Axes]) -> Plots:
    """The panels' figures, each with its legend."""
    figures = {name: cast(Figure, panel.figure) for name, panel in panels.items()}
    for figure in figures.values():
        figure.legend(loc="outside upper center", ncols=3, frameon=False, columnspacing=1.2)
    return figures
