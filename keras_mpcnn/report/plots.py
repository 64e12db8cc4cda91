"""The plots of an evaluation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from keras_mpcnn.report.figures import BLUE, GREY, ORANGE, tidy
from keras_mpcnn.tasks.metrics import precision_and_recall

_LAST_RANK = 10


def learning_curves(history: list[dict[str, Any]], best_epoch: int) -> Figure:
    figure, (loss, dev) = _two_panels(2.7)
    epochs = [record["epoch"] for record in history]
    loss.plot(epochs, [record["loss"] for record in history], "o-", color=BLUE, markersize=4)
    loss.set(ylabel="training loss")
    for name, color in zip(history[0]["dev"], (BLUE, GREY), strict=False):
        values = np.array([record["dev"][name] for record in history], float)
        dev.plot(epochs, values, "o-", color=color, markersize=4, label=name)
    dev.set(ylabel="dev")
    for panel in (loss, dev):
        panel.axvline(best_epoch, color=ORANGE, linestyle="--", linewidth=1, label="kept")
        panel.set(xlabel="epoch", xlim=(0.5, len(epochs) + 0.5))
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    dev.legend(frameon=False, loc="best")
    return figure


def scatter(scores: np.ndarray, labels: np.ndarray) -> Figure:
    figure, (points, errors) = _two_panels(3.9)
    ends = [min(labels.min(), scores.min()), max(labels.max(), scores.max())]
    opacity = float(np.clip(12 / np.sqrt(len(scores)), 0.03, 0.7))
    points.scatter(labels, scores, s=14, color=BLUE, alpha=opacity, linewidths=0, rasterized=True)
    points.plot(ends, ends, color=ORANGE, linewidth=1.2)
    points.set(xlabel="label", ylabel="score")
    errors.hist(scores - labels, bins=41, color=BLUE)
    errors.axvline(0, color=ORANGE, linewidth=1.2)
    errors.set(xlabel="score minus label", ylabel="pairs")
    return figure


def precision_recall(scores: np.ndarray, positive: np.ndarray, threshold: float) -> Figure:
    figure, (curve, by_threshold) = _two_panels(3.6)
    values, precisions, recalls = precision_and_recall(scores, positive)
    curve.plot(recalls, precisions, color=BLUE)
    if (chosen := np.searchsorted(values, threshold)) < len(values):
        label = f"threshold {threshold:.2f}"
        curve.plot(recalls[chosen], precisions[chosen], "o", color=ORANGE, label=label)
    curve.axhline(positive.mean(), color=GREY, linestyle=":", label="chance")
    curve.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.03))
    by_threshold.plot(values, precisions, color=BLUE, label="precision")
    by_threshold.plot(values, recalls, color=GREY, label="recall")
    by_threshold.axvline(threshold, color=ORANGE, linestyle="--", linewidth=1)
    by_threshold.set(xlabel="threshold", xlim=(0, 1), ylim=(0, 1.03))
    for panel in (curve, by_threshold):
        panel.legend(frameon=False, loc="lower left")
    return figure


def ranks(model: np.ndarray, baseline: np.ndarray) -> Figure:
    """From the rank of each query's first right answer."""
    figure, (counts, shares) = _two_panels(3.3)
    places = np.arange(1, _LAST_RANK + 1)
    for name, own, color, offset in (
        ("model", model, BLUE, -0.2),
        ("baseline", baseline, GREY, 0.2),
    ):
        heights = np.bincount(np.minimum(own, _LAST_RANK), minlength=_LAST_RANK + 1)[1:]
        counts.bar(places + offset, heights, 0.4, color=color, label=name)
        found = (own[:, None] <= places).mean(axis=0)
        shares.plot(places, found, "o-", color=color, markersize=4, label=name)
    counts.set_xticks(places, [*map(str, places[:-1]), f"{_LAST_RANK}+"])
    counts.set(xlabel="rank of the first right answer", ylabel="queries")
    shares.set(xlabel="k", ylabel="right answer in the top k", xticks=places)
    shares.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    counts.legend(frameon=False)
    return figure


def _two_panels(height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((9.2, height), layout="constrained")
    panels = list(figure.subplots(1, 2, gridspec_kw={"wspace": 0.06}))
    for panel in panels:
        tidy(panel)
    return figure, panels
