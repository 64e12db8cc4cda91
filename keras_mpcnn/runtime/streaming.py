"""Scoring any number of rows in flat memory."""

from collections.abc import Iterable, Iterator
from typing import Any

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.runtime.scorer import Scorer

Row = tuple[list[Any], str, str]  # the input's own cells, and its two texts
Scored = tuple[list[Any], dict[str, Any]]  # those cells, and their prediction

_CHUNK_ROWS = 8192  # enough to fill batches of like length
_CHUNK_CHARACTERS = 8_000_000


def scored_rows(scorer: Scorer, rows: Iterable[Row]) -> Iterator[Scored]:
    with progress(desc="Scoring", unit=" pairs") as bar:
        for chunk in _chunks(rows):
            cells, text_a, text_b = zip(*chunk, strict=True)
            yield from zip(cells, scorer.predictions(text_a, text_b), strict=True)
            bar.update(len(chunk))


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    chunk, characters = [], 0
    for row in rows:
        chunk.append(row)
        characters += len(row[1]) + len(row[2])
        if len(chunk) == _CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
