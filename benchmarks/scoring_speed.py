"""Scoring from raw text, beside MiniLM and a mean of word vectors, with each one's accuracy.

Our files and MiniLM's run in stock onnxruntime with default settings. All take turns on the same
batches of a test set, which are in file order.
"""

import logging
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from matplotlib.figure import Figure

from benchmarks import peers
from benchmarks.experiments import kept_model, parser
from benchmarks.peers import Score
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import read_split
from keras_mpcnn.report.plots import BLUE, GREY, ORANGE, tidy

Batch = tuple[np.ndarray, np.ndarray]
ROUNDS = 8
NAMES = {"sick": "SICK", "stsb": "STS-B", "wikiqa": "WikiQA"}
BASELINES = ("MiniLM", "MiniLM, sorted", "MiniLM int8, sorted", "lookup and mean")


def model(out: Path, preset: str, data: str) -> Path:
    kept_model(path := out / f"{preset}-{data}", lambda: Matcher(preset).fit(data))
    return path


def ours(file: Path) -> Score:
    session = onnxruntime.InferenceSession(file)
    return lambda a, b: session.run(["score"], {"text_a": a, "text_b": b})[0]


def contenders(out: Path, data: str) -> dict[str, Score]:
    accurate = model(out, "accurate", data)
    if not (quantized := accurate.with_suffix(".int8.onnx")).exists():
        Matcher.load(accurate).export(quantized, quantize="int8")
    float32, int8 = peers.minilm("model.onnx"), peers.minilm("model_quantized.onnx")
    embedders = {
        "MiniLM, sorted": peers.sorted_by_length(float32),
        "MiniLM int8, sorted": peers.sorted_by_length(int8),
        "lookup and mean": peers.lookup_and_mean(),
    }
    return {
        "default": ours(model(out, "default", data) / "model.onnx"),
        "accurate": ours(accurate / "model.onnx"),
        "accurate int8": ours(quantized),
        "MiniLM": peers.cosines(float32, each_text_once=data == "wikiqa"),
    } | {name: peers.cosines(embed) for name, embed in embedders.items()}


def layouts(data: str) -> dict[str, list[list[Batch]]]:
    """For each size of batch, the batches of each round."""
    pairs = read_split(data, "test")
    a, b = np.array(pairs.text_a, object), np.array(pairs.text_b, object)
    size = 100 if data == "wikiqa" else 128
    spans = [slice(at, at + size) for at in np.linspace(0, len(a) - size, ROUNDS, dtype=int)]
    if data == "wikiqa":  # no question has 100 candidates, so it gets those of the next ones too
        return {"1 × 100": [[(np.repeat(a[span][:1], size), b[span])] for span in spans]}
    return {
        "1": [[*zip(a[span][::4, None], b[span][::4, None], strict=True)] for span in spans],
        "128": [[(a[span], b[span])] for span in spans],
    }


def pairs_per_second(score: Score, batches: list[Batch]) -> float:
    """Over whole passes, for a quarter of a second at least."""
    time.sleep(0.1)  # the last contender's threads spin for a moment
    pairs, started = 0, time.perf_counter()
    while time.perf_counter() - started < 0.25:
        for a, b in batches:
            pairs += len(score(a, b))
    return pairs / (time.perf_counter() - started)


def speeds(scorers: Mapping[str, Score], rounds: list[list[Batch]]) -> dict[str, np.ndarray]:
    """Each contender's pairs a second in each round."""
    for score in scorers.values():
        score(*rounds[0][0])
    measured = [[pairs_per_second(s, batches) for s in scorers.values()] for batches in rounds]
    return dict(zip(scorers, np.transpose(measured), strict=True))


def pearson(score: Score, data: str) -> float:
    pairs = read_split(data, "test")
    sides = (np.array_split(np.array(t, object), 40) for t in (pairs.text_a, pairs.text_b))
    scores = np.concatenate([*map(score, *sides)])
    return np.corrcoef(scores, np.array(pairs.labels))[0, 1]


def throughput(out: Path) -> None:
    accuracy: dict[str, dict[str, float]] = {}
    measured: dict[str, dict[str, np.ndarray]] = {}
    for data, name in NAMES.items():
        scorers = contenders(out, data)
        for size, rounds in layouts(data).items():
            measured[f"{name}, {size}"] = speeds(scorers, rounds)
        if data != "wikiqa":
            accuracy[name] = {who: pearson(score, data) for who, score in scorers.items()}

    rows = [["pairs/s", *(f"{name} r" for name in accuracy), *measured]]
    for who in scorers:
        figures = [f"{own[who]:.3f}" for own in accuracy.values()]
        rows.append([who, *figures, *(f"{np.median(own[who]):,.0f}" for own in measured.values())])
    ratios = [["median ratio", "against", *measured]]
    for who in ("default", "accurate", "accurate int8"):
        for peer in BASELINES:
            cells = (f"{np.median(own[who] / own[peer]):.3g}" for own in measured.values())
            ratios.append([who, peer, *cells])
    print(markdown_table(rows), markdown_table(ratios), sep="\n\n")
    plot(accuracy, measured).savefig(out / "speed.svg", metadata={"Date": None})


def plot(
    accuracy: Mapping[str, Mapping[str, float]], measured: Mapping[str, Mapping[str, np.ndarray]]
) -> Figure:
    """A line joins a model in float32 to the same one in int8."""
    families = {
        "accurate": (["accurate", "accurate int8"], BLUE),
        "default": (["default"], BLUE),
        "MiniLM, untuned": (["MiniLM, sorted", "MiniLM int8, sorted"], ORANGE),
    }
    figure = Figure((8.6, 3.3), layout="constrained")
    for panel, (name, figures) in zip(figure.subplots(1, 2), accuracy.items(), strict=True):
        for label, (members, colour) in families.items():
            points = [(np.median(measured[f"{name}, 128"][who]), figures[who]) for who in members]
            panel.plot(*zip(*points, strict=True), "o-", color=colour)
            for point in points[1:]:
                panel.plot(*point, "o", color=colour, markerfacecolor="white")
            offset = -38 if label == "default" else -8, 7
            panel.annotate(label, points[0], offset, textcoords="offset points", color=colour)
        # Its accuracy is far below the rest, so it is drawn as a limit of speed.
        limit = float(np.median(measured[f"{name}, 128"]["lookup and mean"]))
        panel.axvline(limit, color=GREY, linestyle=":")
        note = f"lookup and mean, r {figures['lookup and mean']:.2f}"
        place = limit * 1.15, max(figures.values())
        panel.annotate(note, place, color=GREY, rotation=90, verticalalignment="top")
        panel.set(title=name, xscale="log", ylabel="test r")
        panel.set_xlabel("pairs/s in batches of 128 (hollow: int8)")
        panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.margins(x=0.15, y=0.15)
        tidy(panel)
    return figure


def start_up(out: Path) -> None:
    def seconds(*arguments: object) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return time.perf_counter() - started

    predict = "-m", "keras_mpcnn", "predict", model(out, "default", "sick"), "A man sings", "Music"
    rounds = [(seconds(*predict), seconds("-c", "import tensorflow")) for _ in range(3)]
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    print(f"mpcnn predict {own:.2f} s, import tensorflow {peer:.2f} s: {peer / own:.1f}× faster")


PARTS = {part.__name__: part for part in (start_up, throughput)}

if __name__ == "__main__":
    arguments = parser(__doc__, list(PARTS), "scoring").parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for part in arguments.only or PARTS:
        PARTS[part](arguments.out)
