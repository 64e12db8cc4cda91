"""What a model saw in one pair, word by word. Each figure comes from the model's own layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from keras_mpcnn.modeling.inspection import inspect_pair
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.report.page import Page, render
from keras_mpcnn.text.tokenizer import Tokenizer, split_words
from keras_mpcnn.text.traits import STOP_WORDS

CLOSE = 0.3  # a cosine from which two words are related, with the default vectors
_APOSTROPHES = "'’"


@dataclass(frozen=True)
class _Text:
    words: list[str]
    ids: list[int]
    membership: np.ndarray  # [words, tokens], 1 where a token is a piece of the word
    is_cut: bool

    @property
    def averaging(self) -> np.ndarray:
        return self.membership / self.membership.sum(axis=1, keepdims=True)


def explanation_page(keras_model: KerasModel, text_a: str, text_b: str) -> Page:
    scorer, tokenizer = keras_model.scorer, keras_model.trained.tokenizer
    a, b = (_read(text, tokenizer) for text in (text_a, text_b))
    internals = inspect_pair(keras_model.model, a.ids, b.ids)
    cosines, windows, attention = internals.cosines, internals.windows, None
    if internals.attention is not None:
        attention = (a.averaging @ internals.attention @ b.averaging.T).tolist()
    texts = [
        {
            "text": text,
            "is_cut": own.is_cut,
            "words": _matches(own, other, table, tokenizer),
            "activations": [
                _activation(own, width, shares[side]) for width, shares in windows.items()
            ],
        }
        for side, (text, own, other, table) in enumerate(
            [(text_a, a, b, cosines), (text_b, b, a, cosines.T)]
        )
    ]
    data = {**scorer.predictions([text_a], [text_b])[0], "texts": texts, "attention": attention}
    return render("explanation.html", data, task=scorer.task, close=CLOSE)


def _read(text: str, tokenizer: Tokenizer) -> _Text:
    words: list[str] = []
    ids: list[int] = []
    owners: list[int] = []
    for word in split_words(text, tokenizer.alphabet, tokenizer.kind):
        if len(ids) > tokenizer.max_tokens:
            break
        if pieces := tokenizer.encode_word(word):
            if words and _is_one_word(words[-1], word, text):
                word = words.pop() + word
            ids += pieces
            owners += [len(words)] * len(pieces)
            words.append(word)
    is_cut, owners = len(ids) > tokenizer.max_tokens, owners[: tokenizer.max_tokens]
    words = words[: max(owners, default=-1) + 1]
    return _Text(words, ids[: len(owners)], np.eye(len(words))[:, owners], is_cut)


def _is_one_word(start: str, rest: str, text: str) -> bool:
    """The tokenizers cut "isn't" apart, and a reader doesn't."""
    is_cut_at_apostrophe = rest[0] in _APOSTROPHES or start[-1] in _APOSTROPHES or rest == "n't"
    return is_cut_at_apostrophe and start[0].isalpha() and start + rest in text


def _matches(
    own: _Text, other: _Text, cosines: np.ndarray, tokenizer: Tokenizer
) -> list[dict[str, Any]]:
    """Each word's closest in the other text, by the mean of its pieces' best cosines with it."""
    if not (own.words and other.words):
        return [{"word": w, "match": "none", "closest": None, "cosine": None} for w in own.words]
    best = np.column_stack([cosines[:, pieces > 0].max(axis=1) for pieces in other.membership])
    spellings = [tokenizer.alphabet.fold(word) for word in other.words]
    matches = []
    for word, row in zip(own.words, own.averaging @ best, strict=True):
        is_same = (spelling := tokenizer.alphabet.fold(word)) in spellings
        place = spellings.index(spelling) if is_same else int(row.argmax())
        # The commonest words and the punctuation are all near each other, which tells nothing.
        is_plain = spelling in STOP_WORDS or not any(map(str.isalnum, spelling))
        kind = "same" if is_same else "close" if row[place] >= CLOSE and not is_plain else "none"
        closest, cosine = other.words[place], float(row[place])
        matches.append({"word": word, "match": kind, "closest": closest, "cosine": cosine})
    return matches


def _activation(text: _Text, width: int, windows: list[tuple[slice, float]]) -> dict[str, Any]:
    """A window's share is divided among its tokens, and a word gets those of its pieces."""
    shares = np.zeros(len(text.ids))
    for span, share in windows:
        shares[span] += share / max(len(shares[span]), 1)
    span, share = max(windows, key=lambda window: window[1])
    strongest = [text.words[i] for i in np.flatnonzero(text.membership[:, span].any(axis=1))]
    return {
        "width": width,
        "shares": (text.membership @ shares).tolist(),
        "strongest": {"words": strongest, "share": share},
    }
