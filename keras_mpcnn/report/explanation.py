"""The page of `mpcnn explain`: what a model's layers computed for one pair, word by word."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import regex

from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.modeling.inspection import Window, inspect_pair
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.report.page import Page, render
from keras_mpcnn.store.trained import TrainedModel

Span = tuple[int, int]  # a start and an end in the text

# \X is a grapheme: a letter with its accents, a flag, or an emoji with its modifiers.
_WITHOUT_SPACES = r"\p{Han}\p{scx=Hira}\p{scx=Kana}\p{Line_Break=Complex_Context}"
_LETTERS = rf"(?:(?=[\p{{L}}\p{{Nd}}])(?![{_WITHOUT_SPACES}])\X)+"
_UNBREAKABLE = regex.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|\X")

CLOSE = 0.3  # the cosine from which two words are related, with the default vectors


@dataclass(frozen=True)
class Words:
    """The words of a text that the model read, and the tokens that each consists of."""

    text: str
    spans: list[Span]
    membership: np.ndarray  # [words, tokens], 1 where a token is a piece of the word

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    @property
    def gaps(self) -> list[str]:
        """What stands before each word, such as a space or a mark of writing direction."""
        ends = [0, *(end for _, end in self.spans)]
        return [self.text[end:start] for end, (start, _) in zip(ends, self.spans, strict=False)]

    @property
    def averaging(self) -> np.ndarray:
        """[words, tokens]: multiplying by this averages token values over each word."""
        return self.membership / self.membership.sum(axis=1, keepdims=True)

    def positions_of(self, tokens: slice) -> list[int]:
        """The positions of the words that hold any of these tokens."""
        return np.flatnonzero(self.membership[:, tokens].any(axis=1)).tolist()

    def phrase(self, tokens: slice) -> str:
        """The words that hold these tokens, as they were typed."""
        places = self.positions_of(tokens)
        return self.text[self.spans[places[0]][0] : self.spans[places[-1]][1]] if places else ""


def group_into_words(text: str, token_spans: Sequence[Span]) -> Words:
    """Join the tokens that are parts of one word, contraction or grapheme.

    A token with no visible text, such as a transformer's start token, belongs to no word.
    """
    read_up_to = max((end for _, end in token_spans), default=0)
    matches = takewhile(lambda match: match.start() < read_up_to, _UNBREAKABLE.finditer(text))
    units = [match.span() for match in matches if not match[0].isspace()]
    starts, ends = [start for start, _ in units], [end for _, end in units]

    spans: list[Span] = []
    membership = np.zeros((len(token_spans), len(token_spans)))
    for token, (start, end) in enumerate(token_spans):
        first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
        if start == end or first > last:
            continue
        if spans and starts[first] < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(spans[-1][1], ends[last]))
        else:
            spans.append((starts[first], ends[last]))
        membership[len(spans) - 1, token] = 1
    return Words(text, spans, membership[: len(spans)])


def explanation_page(keras_model: KerasModel, text_a: str, text_b: str) -> Page:
    """Score one pair, and show which words matched and where the filters responded."""
    trained = keras_model.trained
    scorer, wholes = keras_model.scorer.for_one_job(), (text_a, text_b)
    (read,) = scorer.deciding_tokens(scorer.tokenize([text_a]), scorer.tokenize([text_b])).tolist()
    (ids_a, a, span_a), (ids_b, b, span_b) = map(_excerpt, wholes, read, [trained] * 2)
    internals = inspect_pair(keras_model.model, ids_a, ids_b)
    # Unknown tokens share their vectors, so that cosine says nothing of the words.
    known_a, known_b = (
        [not trained.tokenizer.is_unknown(t) for t in ids] for ids in (ids_a, ids_b)
    )
    cosines = _word_cosines(a, b, internals.cosines * np.outer(known_a, known_b))

    texts: list[dict[str, Any]] = []
    phrases = []
    for side, (words, other, table) in enumerate([(a, b, cosines), (b, a, cosines.T)]):
        windows = {width: sides[side] for width, sides in internals.windows.items()}
        texts.append(
            {
                "text": wholes[side],
                "span": list((span_a, span_b)[side]),
                "is_cut": trained.readability.is_cut(wholes[side]),
                "words": _matches(words.words, other.words, table),
                "activations": [_activation(words, *item) for item in windows.items()],
            }
        )
        if internals.spelling:
            shares = (words.averaging @ internals.spelling.shares[side]).round(3).tolist()
            for match, share in zip(texts[-1]["words"], shares, strict=True):
                match["spelled"] = share if any(map(str.isalnum, match["word"])) else None
        phrases.append([words.phrase(_strongest(some)[0]) for some in windows.values()])

    attention = None
    if internals.attention is not None:
        attention = (a.averaging @ internals.attention @ b.averaging.T).tolist()
    rule = internals.spelling and internals.spelling.rule
    prediction = scorer.predictions([text_a], [text_b])[0]
    return render(
        "explanation.html",
        {**prediction, "texts": texts, "attention": attention, "rule": rule},
        has_spelling=bool(internals.spelling),
        trained=trained,
        front_end=front_end_of(trained),
        close=CLOSE,
        gaps=[a.gaps, b.gaps],
        strongest_phrases=phrases,
        is_foreign=[trained.readability.is_foreign(text) for text in (text_a, text_b)],
    )


def _excerpt(text: str, read: list[int], trained: TrainedModel) -> tuple[list[int], Words, Span]:
    """The ids of the tokens that give the score, their words, and where those stand in the text."""
    every = trained.tokenizer.encode_with_spans(text, trained.tokenizer.max_tokens)
    tokens = every[slice(*read)]
    first, last = (tokens[0][1], tokens[-1][2]) if len(tokens) < len(every) else (0, len(text))
    spans = [(start - first, end - first) for _, start, end in tokens]
    return (
        [token for token, _, _ in tokens],
        group_into_words(text[first:last], spans),
        (first, last),
    )


def _word_cosines(a: Words, b: Words, token_cosines: np.ndarray) -> np.ndarray:
    """[words of a, words of b]. For words of one token each, it is the cosine of those tokens.

    Otherwise each piece takes its best cosine with a piece of the other word. Those are averaged
    over each word and then over both, so that a word is as close to another as that is to it.
    """
    if not (a.spans and b.spans):
        return np.zeros((len(a.spans), len(b.spans)))

    def one_way(source: Words, target: Words, cosines: np.ndarray) -> np.ndarray:
        best = [cosines[:, pieces > 0].max(axis=1) for pieces in target.membership]
        return source.averaging @ np.column_stack(best)

    return (one_way(a, b, token_cosines) + one_way(b, a, token_cosines.T).T) / 2


def _matches(words: list[str], others: list[str], cosines: np.ndarray) -> list[dict[str, Any]]:
    """Mark each word by the page's legend, which has no exceptions: same, close or none."""
    if not others:
        return [{"word": word, "match": "none", "closest": None, "cosine": None} for word in words]
    spellings = [_spelling(word) for word in others]
    matches = []
    for word, row in zip(words, cosines, strict=True):
        is_same = _spelling(word) in spellings
        place = spellings.index(_spelling(word)) if is_same else int(row.argmax())
        kind = "same" if is_same else "close" if row[place] >= CLOSE else "none"
        closest, cosine = others[place], float(row[place])
        matches.append({"word": word, "match": kind, "closest": closest, "cosine": cosine})
    return matches


def _spelling(word: str) -> str:
    """A word without the differences that a reader overlooks: case, encoding, curly apostrophes."""
    return unicodedata.normalize("NFKC", word).casefold().replace("’", "'")


def _activation(words: Words, width: int, windows: list[Window]) -> dict[str, Any]:
    """Each word's share of the filters' peak responses, for the filters of one width.

    A window's share is divided equally among its tokens, and a word gets those of its tokens.
    """
    shares = np.zeros(words.membership.shape[1])
    for tokens, share in windows:
        shares[tokens] += share / max(len(shares[tokens]), 1)
    tokens, share = _strongest(windows)
    return {
        "width": width,
        "shares": (words.membership @ shares).tolist(),
        "strongest": {
            "words": [words.words[i] for i in words.positions_of(tokens)],
            "share": share,
        },
    }


def _strongest(windows: list[Window]) -> Window:
    return max(windows, key=lambda window: window[1])
