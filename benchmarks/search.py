"""Search and dedupe: accuracy beside the baseline and MiniLM, and speed beside MiniLM."""

import logging
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.experiments import kept_model, parser
from benchmarks.tables import minilm
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import read_split, read_splits
from keras_mpcnn.data.benchmarks import BENCHMARKS
from keras_mpcnn.data.cells import folded
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.jobs.deduplicating import cluster_neighbours
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.retrieval.vectors import exactly_nearest
from keras_mpcnn.store.folder import read_folder


def model(out: Path, data: str, seed: int = 0) -> Path:
    kept_model(path := out / f"{data}-{seed}", lambda: Matcher(seed=seed).fit(data))
    return path


def real_texts(count: int) -> list[str]:
    """Distinct texts, drawn from all the benchmarks."""
    splits = (pairs for name in BENCHMARKS for pairs in vars(read_splits(name)).values() if pairs)
    texts = {folded(text): text for pairs in splits for text in [*pairs.text_a, *pairs.text_b]}
    return random.Random(0).sample([" ".join(text.split()) for text in texts.values()], count)


def accuracy(out: Path) -> None:
    rows = [["WikiQA", "first", "first, by seed", "in the top 10", "baseline, first"]]
    for split in ("dev", "test"):
        pairs = read_split("wikiqa", split)
        models = (Matcher.load(model(out, "wikiqa", seed)) for seed in range(3))
        runs = [matcher.evaluate(pairs, pooled=True) for matcher in models]
        firsts, tens = ([run["metrics"][key] for run in runs] for key in ("top_1", "top_10"))
        figures = [np.mean(firsts)], firsts, [np.mean(tens)], [runs[0]["baseline"]["top_1"]]
        rows.append([f"{split}, search", *(" ".join(f"{x:.3f}" for x in f) for f in figures)])

        right = {
            (a, b)
            for a, b, label in zip(pairs.text_a, pairs.text_b, pairs.labels or (), strict=True)
            if label
        }
        queries, corpus = sorted({a for a, _ in right}), sorted(set(pairs.text_b))
        embed = minilm().embed
        best = exactly_nearest(embed(queries), embed(corpus), 10)[0]
        hits = np.array(
            [[(q, corpus[r]) in right for r in own] for q, own in zip(queries, best, strict=True)]
        )
        rows.append(
            [
                f"{split}, MiniLM",
                f"{hits[:, 0].mean():.3f}",
                "",
                f"{hits.any(axis=1).mean():.3f}",
                "",
            ]
        )
    print(markdown_table(rows))


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - started, result


def speed(out: Path) -> None:
    matcher = Matcher.load(model(out, "wikiqa"))
    corpus, queries = real_texts(50_000), sorted(set(read_split("wikiqa", "test").text_a))[:240]

    def minilm_index() -> np.ndarray:
        return minilm().embed(sorted(corpus[::10], key=len))

    matcher.search("opens the session", corpus[:50])
    (building, index), (peer_building, vectors) = timed(matcher.index, corpus), timed(minilm_index)
    # MiniLM embeds a tenth of the corpus. Its scan takes as long whatever the vectors are.
    peer_building, vectors = 10 * peer_building, np.tile(vectors, (10, 1))
    contenders: list[Callable[[str], Any]] = [
        lambda query: matcher.search(query, index),
        lambda query: exactly_nearest(minilm().embed([query]), vectors, 10),
    ]
    seconds: list[list[float]] = [[], []]
    for start in range(0, len(queries), 40):
        for own, search in zip(seconds, contenders, strict=True):
            time.sleep(0.2)  # the last contender's threads spin for a moment
            own += [timed(search, query)[0] for query in queries[start : start + 40]]
    query, peer = (1000 * statistics.median(own) for own in seconds)
    print(f"index: {building:.2f} s, MiniLM {peer_building:.0f} s: {peer_building / building:.0f}×")
    print(f"query: {query:.1f} ms, MiniLM {peer:.1f} ms: {peer / query:.2f}×")


@cache
def msrp_clusters() -> dict[str, int]:
    """MSRP's test sentences, each with its cluster in the closure of the labelled paraphrases."""
    pairs = read_split("msrp", "test")
    texts = list(dict.fromkeys([*pairs.text_a, *pairs.text_b]))
    truth = dict(zip(texts, range(len(texts)), strict=True))
    for a, b, label in zip(pairs.text_a, pairs.text_b, pairs.labels or (), strict=True):
        if label:
            truth |= {text: truth[a] for text, own in truth.items() if own == truth[b]}
    return truth


def dedupe_accuracy(out: Path) -> None:
    truth, path = msrp_clusters(), model(out, "msrp")
    texts = [*truth]
    matcher, trained = Matcher.load(path), read_folder(path)[0]
    index = Retriever.of(front_end_of(trained).word_embedder, texts)
    vectors = index.vectors
    found = {
        "the model's threshold": matcher.dedupe(texts),
        "--precision 0.9": matcher.dedupe(texts, precision=0.9),
        "the baseline": cluster_neighbours(
            index, lambda a, b: np.sum(vectors[a] * vectors[b], axis=1), trained.baseline_fit[0]
        ).tolist(),
    }
    rows, right = (
        [[f"{len(texts):,} texts", "precision", "recall", "F1"]],
        _joined([*truth.values()]),
    )
    for name, clusters in found.items():
        hits = len(right & (own := _joined(clusters)))
        figures = hits / len(own), hits / len(right), 2 * hits / (len(own) + len(right))
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    print(markdown_table(rows))


def _joined(clusters: list[int]) -> set[tuple[int, int]]:
    members = defaultdict(list)
    for row, cluster in enumerate(clusters):
        members[cluster].append(row)
    return {pair for rows in members.values() for pair in combinations(rows, 2)}


PARTS = {part.__name__: part for part in (accuracy, dedupe_accuracy, speed)}

if __name__ == "__main__":
    arguments = parser(__doc__, list(PARTS), "search").parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for name in arguments.only or PARTS:
        PARTS[name](arguments.out)
