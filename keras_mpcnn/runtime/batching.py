"""Batches of like length, so that little is padding and a long text slows only a few others."""

from collections.abc import Callable, Iterator

import numpy as np

from keras_mpcnn.text.encoded import EncodedTexts

MAX_ROWS = 128
TOKENS_PER_BATCH = 4096


def in_batches(
    run: Callable[[np.ndarray], np.ndarray], lengths: np.ndarray, budget: int, classes: int
) -> np.ndarray:
    """What `run` gives for each batch of row numbers, back in the rows' order."""
    results = np.empty((len(lengths), classes), np.float32)
    for rows in _by_length(lengths, budget):
        results[rows] = run(rows)
    return results


def in_batches_of_ids(
    run: Callable[[np.ndarray, np.ndarray], np.ndarray],
    a: EncodedTexts,
    b: EncodedTexts,
    classes: int,
) -> np.ndarray:
    lengths = np.maximum(a.lengths, b.lengths)
    return in_batches(
        lambda rows: run(a.padded(rows), b.padded(rows)), lengths, TOKENS_PER_BATCH, classes
    )


def _by_length(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    longest_first = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(lengths):
        size = min(max(budget // max(lengths[longest_first[start]], 1), 1), MAX_ROWS)
        yield longest_first[start : start + size]
        start += size
