"""The demo's models on requests about other topics: python -m benchmarks.other_topics MODEL...

It deduplicates and searches BANKING77's test requests, and measures calibration on the demo's test
pairs. After `mpcnn demo`, pass both of its models. A router from `benchmarks.routing` will do too.
"""

import logging
import sys
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.experiments import calibration_error_on
from benchmarks.routing import requests
from benchmarks.tables import Figures, figures_table, minilm_vectors
from keras_mpcnn import Matcher
from keras_mpcnn.data.demo import demo_splits

MINILM_THRESHOLD = 0.8


def joined_pairs(clusters: list[int]) -> np.ndarray:
    members = (np.flatnonzero(np.equal(clusters, cluster)) for cluster in set(clusters))
    return np.array([pair for rows in members for pair in combinations(rows, 2)]).reshape(-1, 2)


def minilm_pairs(texts: list[str]) -> np.ndarray:
    (vectors,) = minilm_vectors(texts)
    return np.argwhere(np.triu(vectors @ vectors.T >= MINILM_THRESHOLD, 1))


def pair_figures(pairs: np.ndarray, intents: np.ndarray) -> Figures:
    is_right = intents[pairs[:, 0]] == intents[pairs[:, 1]]
    return {"joined pairs of one intent": is_right.mean(), "their number": is_right.sum()}


def figures(matcher: Matcher) -> Figures:
    (texts, intents), (examples, their_intents) = requests("test"), requests("train")
    pairs = joined_pairs(matcher.dedupe(texts))
    scores = matcher.predict([(texts[a], texts[b]) for a, b in pairs])
    results = pair_figures(pairs, intents)
    results["under the threshold"] = np.mean(scores < matcher.thresholds["dedupe"])
    index = matcher.index(examples)
    for top_k in (1, 50):
        firsts = [hits[0]["corpus_id"] for hits in matcher.search(texts, index, top_k)]
        results[f"first hit right, of {top_k}"] = np.mean(their_intents[firsts] == intents)
    if "duplicate" in matcher.labels:
        results["calibration error"] = calibration_error_on(matcher, demo_splits().test)
    return results


def main(folders: list[str]) -> None:
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    runs = {Path(folder).name: [figures(Matcher.load(folder))] for folder in folders}
    texts, intents = requests("test")
    runs[f"MiniLM at {MINILM_THRESHOLD}"] = [pair_figures(minilm_pairs(texts), intents)]
    print(figures_table(runs))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
