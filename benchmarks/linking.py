"""Linking the Amazon and Google catalogues: accuracy beside TF-IDF and MiniLM, and speed."""

import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import f1_score

from benchmarks.experiments import data_file, kept_model
from benchmarks.tables import (
    PAIR_FIELDS,
    Figures,
    figures_table,
    joined,
    minilm,
    minilm_vectors,
    records,
    run_parts,
    tfidf,
)
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table

SPLITS = ("train", "dev", "test")
Pair = tuple[int, int]  # a row of each catalogue


class Catalogues:
    """The two tables as texts, and the labelled pairs of each split as their row numbers."""

    def __init__(self) -> None:
        self.left, self.right = (
            [joined(row) for row in records(f"amazon-google/{name}.csv")]
            for name in ("amazon", "google")
        )
        lefts, rights = ({t: row for row, t in enumerate(side)} for side in (self.left, self.right))
        self.rows = {
            split: [
                ((lefts[joined(row, "left_")], rights[joined(row, "right_")]), row["label"] == "1")
                for row in records(f"amazon-google/{split}.csv")
            ]
            for split in SPLITS
        }
        self.labels = {split: dict(rows) for split, rows in self.rows.items()}

    def matches(self, *splits: str) -> set[Pair]:
        return {pair for split in splits for pair, label in self.rows[split] if label}

    def first(self, best: Sequence[int | None], split: str) -> float:
        """Of the products with a match in this split, the share whose best candidate is a match."""
        right = self.matches(*SPLITS)
        return statistics.mean((a, best[a]) in right for a in {a for a, _ in self.matches(split)})

    def f1(self, chosen: Sequence[int | None], split: str) -> float:
        """End to end. Pairs of the other splits are left out, and an unlabelled pair is wrong."""
        others = {pair for other in SPLITS if other != split for pair in self.labels[other]}
        found = {(a, b) for a, b in enumerate(chosen) if b is not None} - others
        right = self.matches(split) - others
        return 2 * len(found & right) / (len(found) + len(right))


def model(out: Path, preset: str, seed: int = 0) -> Path:
    files = [data_file(f"amazon-google/{split}.csv") for split in SPLITS]
    path = out / f"{preset}-{seed}"
    kept_model(path, lambda: Matcher(preset, seed=seed).fit(*files, **PAIR_FIELDS))
    return path


def link_figures(matcher: Matcher, data: Catalogues, split: str = "test") -> Figures:
    index = matcher.index(data.right)

    def linked(**options: Any) -> list[int | None]:
        return [link["right_id"] for link in matcher.link(data.left, index, **options)]

    pairs = matcher.evaluate(data_file(f"amazon-google/{split}.csv"), **PAIR_FIELDS)
    return {
        "right product first": data.first(linked(threshold=0), split),
        "pair F1": pairs["metrics"]["f1"],
        "end-to-end F1": data.f1(linked(), split),
        "with --unique right": data.f1(linked(unique="right"), split),
    }


def peer_figures(embed: Callable[..., list[Any]], data: Catalogues) -> Figures:
    """The cosine alone. Each figure gets the threshold that is best for it on dev."""
    left, right = embed(data.left, data.right)
    cosines = left @ right.T
    cosines = cosines.toarray() if issparse(cosines) else cosines
    best, highest = cosines.argmax(axis=1), cosines.max(axis=1)
    greedy, taken = np.full(len(best), -1), set()
    candidates = [(a, b) for a, row in enumerate(cosines) for b in np.argsort(-row)[:12].tolist()]
    for a, b in sorted(candidates, key=lambda pair: -cosines[pair]):
        if greedy[a] < 0 and b not in taken:
            greedy[a] = b
            taken.add(b)

    def pair_f1(cut: float, split: str) -> float:
        pairs, labels = zip(*data.rows[split], strict=True)
        return f1_score(labels, [cosines[pair] >= cut for pair in pairs])

    def end_to_end(rows: np.ndarray, scores: np.ndarray) -> Callable[[float, str], float]:
        return lambda cut, split: data.f1(
            [
                row if score >= cut else None
                for row, score in zip(rows.tolist(), scores, strict=True)
            ],
            split,
        )

    def tuned(measure: Callable[[float, str], float]) -> float:
        return measure(max(np.arange(0.2, 1, 0.01), key=lambda cut: measure(cut, "dev")), "test")

    greedy_scores = np.where(greedy < 0, -1, cosines[np.arange(len(greedy)), greedy])
    return {
        "right product first": data.first(best.tolist(), "test"),
        "pair F1": tuned(pair_f1),
        "end-to-end F1": tuned(end_to_end(best, highest)),
        "with --unique right": tuned(end_to_end(greedy, greedy_scores)),
    }


def accuracy(arguments: Namespace) -> None:
    data = Catalogues()
    runs = {
        preset: [
            link_figures(Matcher.load(model(arguments.out, preset, seed)), data)
            for seed in range(arguments.seeds)
        ]
        for preset in ("default", "accurate")
    }
    peers = {"TF-IDF": tfidf, "MiniLM": minilm_vectors}
    print(figures_table(runs | {name: [peer_figures(e, data)] for name, e in peers.items()}))


def speed(arguments: Namespace) -> None:
    """Whole links with loaded models, in turns with MiniLM's embedding of both tables."""
    data = Catalogues()
    texts = sorted([*data.left, *data.right], key=len)

    def embed(count: int | None) -> None:
        for start in range(0, len(texts[:count]), 32):
            minilm().embed(texts[start : start + 32])

    def linker(preset: str) -> Callable[[int | None], Any]:
        matcher = Matcher.load(model(arguments.out, preset))
        return lambda count: matcher.link(data.left[:count], data.right[:count], unique="right")

    contenders = {"MiniLM": embed, "accurate": linker("accurate"), "default": linker("default")}
    clocks = (time.perf_counter, time.process_time)
    seconds: dict[str, list[np.ndarray]] = {name: [] for name in contenders}
    for count in (20, None, None, None):  # the first round only opens the sessions
        for name, run in contenders.items():
            time.sleep(0.2)  # the last contender's threads spin for a moment
            started = np.array([clock() for clock in clocks])
            run(count)
            seconds[name].append([clock() for clock in clocks] - started)
    medians = {name: np.median(own[1:], axis=0) for name, own in seconds.items()}
    rows = [
        [name, *(f"{figure:.2f}" for figure in (*own, *(own / medians["MiniLM"])))]
        for name, own in medians.items()
    ]
    print(markdown_table([["", "seconds", "CPU seconds", "× MiniLM", "× its CPU seconds"], *rows]))


if __name__ == "__main__":
    run_parts(__doc__, [accuracy, speed], "linking")
