"""Accuracy with and without a teacher, against the number of labels."""

import logging
import random
import statistics
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.experiments import kept, parser
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import Splits, read_splits
from keras_mpcnn.tasks.metrics import correlations
from keras_mpcnn.teaching.teacher import open_teacher

SEEDS = range(3)
LABELS = (0, 100, 300, 1000, None)  # None is all

splits_of: Callable[[str], Splits] = cache(read_splits)


def train(
    data: str, labels: int | None, teacher: Any, more: str | None, seed: int
) -> dict[str, Any]:
    """Each seed draws its own labels. The other training pairs are given as loose texts."""
    splits = splits_of(data)
    pairs, texts = splits.train, _texts(data)
    matcher = Matcher(seed=seed)
    if labels == 0:  # so not even dev's are used
        return matcher.fit(texts, test=splits.test, teacher=teacher).metrics
    if labels:
        pairs = pairs.take(random.Random(seed).sample(range(len(pairs)), labels))
    unlabelled = _texts(more) if more else texts if labels and teacher else None
    return matcher.fit(
        pairs, splits.dev, splits.test, teacher=teacher, unlabelled=unlabelled
    ).metrics


def _texts(data: str) -> list[str]:
    pairs = splits_of(data).train
    return list(dict.fromkeys([*pairs.text_a, *pairs.text_b]))


def results(
    out: Path, data: str, labels: int | None, teacher: Any, more: str | None = None
) -> list[dict[str, Any]]:
    name = "-".join(map(str, (data, labels, teacher, more)))
    run = partial(train, data, labels, teacher, more)
    return [kept(out / f"{name}-{seed}.json", partial(run, seed)) for seed in SEEDS]


def mean(runs: Sequence[dict[str, Any]], metric: str = "pearson", split: str = "test") -> float:
    return statistics.mean(run[split][metric] for run in runs)


def by_labels(out: Path) -> None:
    rows = [["set", "labels", "no teacher", "minilm", "minilm by seed"]]
    for data in ("sick", "stsb"):
        test, sizes = splits_of(data).test, [n or 0 for n in LABELS[:-1]]
        assert test is not None
        sizes.append(len(splits_of(data).train))
        taught = [results(out, data, labels, "minilm") for labels in LABELS]
        plain = [np.nan, *(mean(results(out, data, labels, None)) for labels in LABELS[1:])]
        scores = open_teacher("minilm").scores(test.text_a, test.text_b)
        untuned = correlations(scores, np.array(test.labels))["pearson"]
        for size, alone, runs in zip(sizes, plain, taught, strict=True):
            seeds = " ".join(f"{run['test']['pearson']:.4f}" for run in runs)
            rows.append([data, f"{size:,}", f"{alone:.4f}", f"{mean(runs):.4f}", seeds])
        rows.append([data, "MiniLM itself", "", f"{untuned:.4f}", ""])
    print(markdown_table(rows))


def more_text(out: Path) -> None:
    runs = results(out, "stsb", None, "minilm", more="snli")
    print(f"STS-B with SNLI's texts: dev r {mean(runs, split='dev'):.4f}, test r {mean(runs):.4f}")


def ranking(out: Path) -> None:
    rows = [["WikiQA, teacher", "dev MAP", "test MAP", "test MRR"]]
    for teacher in (None, "minilm"):
        runs = results(out, "wikiqa", None, teacher)
        figures = mean(runs, "map", "dev"), mean(runs, "map"), mean(runs, "mrr")
        rows.append([str(teacher), *(f"{f:.4f}" for f in figures)])
    print(markdown_table(rows))


PARTS = {"labels": by_labels, "more-text": more_text, "ranking": ranking}

if __name__ == "__main__":
    arguments = parser(__doc__, list(PARTS), "teacher").parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for part in arguments.only or PARTS:
        PARTS[part](arguments.out)
