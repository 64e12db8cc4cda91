"""Regrouping a text's tokens into the words that a reader sees."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import regex

Span = tuple[int, int]  # a start and an end in the text

# \X is a grapheme: a letter with its accents, a flag, or an emoji with its modifiers.
_WITHOUT_SPACES = r"\p{Han}\p{scx=Hira}\p{scx=Kana}\p{Line_Break=Complex_Context}"
_LETTERS = rf"(?:(?=[\p{{L}}\p{{Nd}}])(?![{_WITHOUT_SPACES}])\X)+"
_UNBREAKABLE = regex.compile(rf"{_LETTERS}(?:['’]{_LETTERS})*|\X")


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
