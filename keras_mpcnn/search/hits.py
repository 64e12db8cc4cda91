"""Ordering scored candidates into the results of `rank` and `search`."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from keras_mpcnn.errors import InputError


class Hit(TypedDict):
    """One candidate for a query."""

    corpus_id: int  # its position among the candidates, from 0
    score: float
    text: str


def check_top_k(top_k: int | None) -> None:
    if top_k is not None and top_k < 1:
        raise InputError(f"top_k is {top_k}.\nIt must be at least 1.")


def best_hits(
    rows: np.ndarray, scores: np.ndarray, corpus: Sequence[str], top_k: int | None
) -> list[Hit]:
    """The `top_k` best of these rows of the corpus. A tie goes to the earlier row."""
    order = np.lexsort((rows, -scores))[:top_k]
    return [
        {"corpus_id": row, "score": score, "text": corpus[row]}
        for row, score in zip(rows[order].tolist(), scores[order].tolist(), strict=True)
    ]
