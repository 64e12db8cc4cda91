"""From no labels to a few: 200 pairs from `suggest` against 200 drawn from the shortlist.

The known labels stand in for the person who would fill them in.
"""

import random
from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.experiments import kept, kept_model
from benchmarks.linking import SPLITS, Catalogues
from benchmarks.routing import requests
from benchmarks.tables import Figures, figures_table, run_parts
from keras_mpcnn import Matcher
from keras_mpcnn.jobs.deduplicating import NEIGHBOURS, pair_counts, summarize_pair_counts
from keras_mpcnn.retrieval.retriever import SHORTLIST
from keras_mpcnn.retrieval.vectors import exactly_nearest

LABELS = 200
Pair = tuple[str, str]


@dataclass(frozen=True)
class Job:
    """Unlabelled texts, a model that has seen only those, and other pairs to test on."""

    start: Matcher
    texts: list[str]
    right: list[str] | None
    is_match: Callable[[str, str], bool]
    test: list[Pair]


def _shortlisted(
    start: Matcher, texts: list[str], right: list[str] | None, size: int
) -> list[Pair]:
    others = right or texts
    queries, corpus = (start.index(own).vectors[:] for own in (texts, others))
    rows = exactly_nearest(queries, corpus, size + (not right))[0]
    pairs = ((a, others[row]) for a, own in zip(texts, rows.tolist(), strict=True) for row in own)
    return [(a, b) for a, b in pairs if right or a != b]


def _banking_job(out: Path) -> Job:
    """A fast model, taught by MiniLM. It is tested on each test request with its nearest others."""
    (texts, intents), (new, new_intents) = requests("train"), requests("test")
    start = kept_model(
        out / "banking", lambda: Matcher(epochs=1).fit({"text": texts}, teacher="minilm")
    )
    intent_of = dict(zip([*texts, *new], [*intents, *new_intents], strict=True))
    test = _shortlisted(start, new, None, NEIGHBOURS)
    return Job(start, texts, None, lambda a, b: intent_of[a] == intent_of[b], test)


def _products_job(out: Path) -> Job:
    """The untrained accurate model. No product with a match in the test set is offered."""
    data = Catalogues()
    texts = {"text": [*data.left, *data.right]}
    start = kept_model(out / "products", lambda: Matcher("accurate").fit(texts))
    matches = {(data.left[a], data.right[b]) for a, b in data.matches(*SPLITS)}
    tested = {a for a, _ in data.matches("test")}
    left = [text for row, text in enumerate(data.left) if row not in tested]
    test = [(data.left[a], data.right[b]) for (a, b), _ in data.rows["test"] if a in tested]
    return Job(start, left, data.right, lambda a, b: (a, b) in matches, test)


def _trained(job: Job, pairs: Sequence[Pair], seed: int) -> Matcher:
    rows = [(a, b, int(job.is_match(a, b))) for a, b in pairs]
    return Matcher(task="classification", seed=seed).fit(rows, init=job.start)


def _pair_figures(matcher: Matcher, job: Job) -> Figures:
    truth, scores = [job.is_match(*pair) for pair in job.test], matcher.predict(job.test)
    return {
        "F1": float(f1_score(truth, scores >= matcher.threshold)),
        "average precision": float(average_precision_score(truth, scores)),
    }


def _compare(name: str, job: Job, arguments: Namespace) -> None:
    def suggested() -> dict[str, Any]:
        pairs = job.start.suggest(job.texts, job.right, count=LABELS)
        return {"pairs": [(pair["text_a"], pair["text_b"]) for pair in pairs]}

    def shortlisted() -> dict[str, Any]:
        return {"pairs": _shortlisted(job.start, job.texts, job.right, SHORTLIST)}

    def run(source: Callable[[], dict[str, Any]], seed: int) -> Figures:
        stem = arguments.out / f"{name}-{source.__name__}"

        def train() -> Figures:
            pool = kept(Path(f"{stem}.json"), source)["pairs"]
            pairs = random.Random(seed).sample(pool, LABELS)
            share = float(np.mean([job.is_match(*pair) for pair in pairs]))
            return _pair_figures(_trained(job, pairs, seed), job) | {"matches among them": share}

        return kept(Path(f"{stem}-{seed}.json"), train)

    runs = {
        title: [run(source, seed) for seed in range(arguments.seeds)]
        for title, source in {"suggested": suggested, "at random": shortlisted}.items()
    }
    start = kept(arguments.out / f"{name}-start.json", lambda: _pair_figures(job.start, job))
    print(figures_table(runs | {"no labels": [start]}, f"{name}, {len(job.test):,} test pairs"))


def banking(arguments: Namespace) -> None:
    _compare("banking", _banking_job(arguments.out), arguments)


def products(arguments: Namespace) -> None:
    _compare("products", _products_job(arguments.out), arguments)


def few_labels(arguments: Namespace) -> None:
    """`dedupe` of the 2,310 requests, before and after 100 labels. An intent is a true cluster."""
    job, intents = _banking_job(arguments.out), requests("train")[1].tolist()

    def figures(matcher: Matcher, **cut: Any) -> Figures:
        clusters = matcher.dedupe(job.texts, **cut)
        largest = np.bincount(clusters).max() / len(clusters)
        return summarize_pair_counts(pair_counts(clusters, intents)) | {"largest cluster": largest}

    suggested = [(p["text_a"], p["text_b"]) for p in job.start.suggest(job.texts, count=100)]
    shortlisted = _shortlisted(job.start, job.texts, None, NEIGHBOURS)

    def run(name: str, pool: list[Pair], seed: int) -> Figures:
        pairs = random.Random(seed).sample(pool, 100)
        path = arguments.out / f"few-{name}-{seed}"
        return figures(kept_model(path, lambda: _trained(job, pairs, seed)))

    runs = {
        f"100 {name} labels": [run(name, pool, seed) for seed in range(arguments.seeds)]
        for name, pool in {"suggested": suggested, "random": shortlisted}.items()
    }
    print(figures_table({"no labels": [figures(job.start)]} | runs))


if __name__ == "__main__":
    run_parts(__doc__, [few_labels, banking, products], "suggestion")
