"""What a Python caller passes to be scored: a query, or pairs whose labels don't matter."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from keras_mpcnn.data.limits import MAX_TEXT_CHARACTERS
from keras_mpcnn.data.options import DETECT, ReadOptions
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.streaming import stream_pairs
from keras_mpcnn.data.texts import Texts
from keras_mpcnn.errors import InputError


def read_one_text(text: Any, name: str) -> str:
    """A single text, such as a query. `name` is its argument's, for an error."""
    return Pairs([text], [text]).text_a[0]


def read_many_texts(texts: Any, name: str) -> Texts:
    """Texts held in memory, such as candidates. `name` is their argument's, for an error."""
    if isinstance(texts, Texts):
        return texts
    if isinstance(texts, str):
        raise InputError(f"{name} is one string.\nPass a list of texts.")
    texts = list(texts)
    return Texts(list(Pairs(texts, texts).text_a))


def read_pairs_to_score(pairs: Any, options: ReadOptions = DETECT) -> Pairs:
    """A list of (text_a, text_b), or the texts of anything that `read_pairs` takes."""
    if isinstance(pairs, Iterator | np.ndarray):
        pairs = pairs.tolist() if isinstance(pairs, np.ndarray) else list(pairs)
    if isinstance(pairs, list | tuple) and all(map(_is_two_texts, pairs)):
        return Pairs([pair[0] for pair in pairs], [pair[1] for pair in pairs])
    if _is_two_texts(pairs):
        raise InputError("This is one pair, not a list of pairs.\nPass [(text_a, text_b)].")
    with stream_pairs(pairs, options) as rows:
        return read_pairs_to_score([(a, b) for _, a, b in rows])


def _is_two_texts(pair: Any) -> bool:
    """Such a pair needs no reader. The reader takes all else, and says what is wrong with it."""
    is_pair = isinstance(pair, list | tuple) and len(pair) == 2
    return is_pair and all(isinstance(t, str) and len(t) <= MAX_TEXT_CHARACTERS for t in pair)
