"""Scoring any number of pairs in flat memory."""

from collections.abc import Iterable, Iterator

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.threads import using_threads
from keras_mpcnn.data.scoring_inputs import read_pairs_to_score
from keras_mpcnn.runtime.scorer import Prediction, Scorer
from keras_mpcnn.text.readability import UnreadableTexts

_CHUNK_ROWS = 8192  # enough to fill batches of similar length
_CHUNK_CHARACTERS = 8_000_000


def stream_predictions(
    scorer: Scorer, pairs: Iterable[tuple[str, str]], threads: int | None = None
) -> Iterator[Prediction]:
    unreadable = UnreadableTexts(scorer.trained.readability)
    with progress(desc="Scoring", unit=" pairs") as bar:
        for chunk in map(read_pairs_to_score, _chunks(pairs)):
            unreadable.count(chunk.text_a, chunk.text_b)
            with using_threads(threads):  # left before each yield, which runs the caller's code
                predictions = scorer.predictions(chunk.text_a, chunk.text_b)
            yield from predictions
            bar.update(len(chunk))
    unreadable.warn()


def _chunks(pairs: Iterable[tuple[str, str]]) -> Iterator[list[tuple[str, str]]]:
    chunk, characters = [], 0
    for pair in pairs:
        chunk.append(pair)
        characters += sum(len(text) for text in pair if isinstance(text, str))
        if len(chunk) == _CHUNK_ROWS or characters > _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
