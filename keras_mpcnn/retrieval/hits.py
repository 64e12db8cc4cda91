"""Ordering scored candidates into the results of `rank` and `search`."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
import regex

from keras_mpcnn.data import Texts
from keras_mpcnn.data.writing import as_records
from keras_mpcnn.errors import InputError

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Cf}]")


class Hit(TypedDict):
    """One candidate for a query."""

    corpus_id: int  # its position among the candidates, from 0
    score: float
    text: str
    row: NotRequired[dict[str, Any]]  # its other columns, if the candidates are a table


def has_content(text: str) -> bool:
    """A text of nothing but spaces and invisible characters is empty, and is never a hit."""
    return _VISIBLE.search(text) is not None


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


def add_rows(hits: Sequence[Hit], corpus: Texts) -> None:
    """If the corpus is a table, give each hit the columns that are not part of its text."""
    if not (corpus.is_table and corpus.cells):
        return
    others = [at for at in range(len(corpus.header)) if at not in corpus.text_positions]
    cells = ([corpus.cells[hit["corpus_id"]][at] for at in others] for hit in hits)
    for hit, row in zip(hits, as_records([corpus.header[at] for at in others], cells), strict=True):
        hit["row"] = row
