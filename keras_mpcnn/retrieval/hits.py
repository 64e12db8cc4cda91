"""Ordering scored candidates into the results of `rank` and `search`."""

from collections.abc import Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
import regex

from keras_mpcnn.data import Texts
from keras_mpcnn.data.writing import as_records
from keras_mpcnn.runtime.scorer import Scorer

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Cf}]")


class Hit(TypedDict):
    """One candidate for a query."""

    corpus_id: int  # its position among the candidates, from 0
    score: float
    text: str
    span: NotRequired[list[int]]  # from a ranking model: the start and end of the window that won
    row: NotRequired[dict[str, Any]]  # its other columns, if the candidates are a table


def has_content(text: str) -> bool:
    """A text of nothing but spaces and invisible characters is empty, and is never a hit."""
    return _VISIBLE.search(text) is not None


def best_hits(
    rows: np.ndarray, scores: np.ndarray, corpus: Sequence[str], top_k: int | None
) -> list[Hit]:
    """The `top_k` best of these rows of the corpus. A tie goes to the earlier row."""
    order = np.lexsort((rows, -scores))[:top_k]
    return [
        {"corpus_id": row, "score": score, "text": corpus[row]}
        for row, score in zip(rows[order].tolist(), scores[order].tolist(), strict=True)
    ]


def add_spans(hits: Sequence[Hit], queries: Sequence[str], scorer: Scorer) -> None:
    """If the model reads in windows, give each hit the characters of the one that scored it."""
    if not (size := scorer.trained.config.model.window):
        return
    for hit in hits:
        hit["span"] = [0, len(hit["text"])]
    # In ASCII, a text has hardly more tokens than characters, so many pairs need no tokenizing.
    pairs = [
        (query, hit)
        for query, hit in zip(queries, hits, strict=True)
        if not (both := query + hit["text"]).isascii() or len(both) + 2 > size
    ]
    if not pairs:
        return
    asked, texts = map(scorer.tokenize, zip(*((q, hit["text"]) for q, hit in pairs), strict=True))
    windows = scorer.deciding_tokens(asked, texts)[:, 1].tolist()
    for (_, hit), (start, end), length in zip(pairs, windows, texts.lengths, strict=True):
        if end - start < length:
            tokens = scorer.trained.tokenizer.encode_with_spans(hit["text"], end)
            hit["span"] = [tokens[start][1], tokens[-1][2]]


def add_rows(hits: Sequence[Hit], corpus: Texts) -> None:
    """If the corpus is a table, give each hit the columns that are not part of its text."""
    if not (corpus.is_table and corpus.cells):
        return
    others = [at for at in range(len(corpus.header)) if at not in corpus.text_positions]
    cells = ([corpus.cells[hit["corpus_id"]][at] for at in others] for hit in hits)
    for hit, row in zip(hits, as_records([corpus.header[at] for at in others], cells), strict=True):
        hit["row"] = row
