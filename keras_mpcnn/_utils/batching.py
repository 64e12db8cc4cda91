"""Batches of similar length, so that little is padding and a long text slows only a few others."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from keras_mpcnn._utils.threads import in_threads

MAX_ROWS = 128
TOKENS_PER_BATCH = 4096
_WORTH_A_THREAD = 32  # rows


def in_batches(
    run: Callable[[np.ndarray], np.ndarray],
    lengths: np.ndarray,
    budget: int,
    classes: int,
    threads: int = 1,
) -> np.ndarray:
    """Call `run` on batches of row numbers, and return its results in the rows' order."""
    results = np.empty((len(lengths), classes), np.float32)
    share = min(max(math.ceil(len(lengths) / threads), _WORTH_A_THREAD), MAX_ROWS)
    batches = [*batches_by_length(lengths, budget, share)]
    for rows, result in zip(batches, in_threads(run, batches, threads), strict=True):
        results[rows] = result
    return results


def batches_by_length(
    lengths: np.ndarray, budget: int, max_rows: int = MAX_ROWS
) -> Iterator[np.ndarray]:
    """Row numbers, longest first. A batch's size times its longest length stays within `budget`."""
    longest_first = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(lengths):
        size = min(max(budget // max(lengths[longest_first[start]], 1), 1), max_rows)
        yield longest_first[start : start + size]
        start += size
