"""Batches of similar length, so that little is padding and a long text slows only a few others."""

from collections.abc import Callable, Iterator

import numpy as np

MAX_ROWS = 128
TOKENS_PER_BATCH = 4096


def in_batches(
    run: Callable[[np.ndarray], np.ndarray], lengths: np.ndarray, budget: int, classes: int
) -> np.ndarray:
    """Call `run` on batches of row numbers, and return its results in the rows' order."""
    results = np.empty((len(lengths), classes), np.float32)
    for rows in batches_by_length(lengths, budget):
        results[rows] = run(rows)
    return results


def batches_by_length(lengths: np.ndarray, budget: int) -> Iterator[np.ndarray]:
    """Row numbers, longest first. A batch's size times its longest length stays within `budget`."""
    longest_first = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(lengths):
        size = min(max(budget // max(lengths[longest_first[start]], 1), 1), MAX_ROWS)
        yield longest_first[start : start + size]
        start += size
