"""Pairs whose label needs no person. They teach what labelled pairs never show.

Those are all on the user's topics, and seldom very alike or quite unrelated. A model that has met
nothing else takes any two texts that are strange to it for a match.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle, islice

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer
from keras_mpcnn.text.traits import STOP_WORDS

_ENOUGH_TEXTS, _MAX_WORDS = 20_000, 40
_COMMON_WORDS = 12_000  # of a vocabulary, which lists the commonest first
_FILLERS = frozenset(["a", "an", "the", "my", "please", "just"])

Words = list[str]


def made_up_pairs(examples: Examples, tokenizer: Tokenizer, count: int) -> Examples:
    """About `count` pairs from these texts. A match has the last class, and others the first."""
    maker, rows = _Maker(examples.pairs, tokenizer), []
    for make, is_match in islice(cycle(maker.kinds()), count):
        a, b = map(" ".join, make())
        if a and b and a.casefold() != b.casefold():
            rows.append((a, b, is_match) if maker.draw.random() < 0.5 else (b, a, is_match))
    text_a, text_b, matches = zip(*rows, strict=True)
    targets = np.eye(examples.targets.shape[1], dtype=np.float32)[-np.array(matches, np.int64)]
    return Examples.of(Pairs(text_a, text_b), targets, tokenizer)


class _Maker:
    def __init__(self, pairs: Pairs, tokenizer: Tokenizer) -> None:
        self.draw = random.Random(0)
        texts = list(dict.fromkeys([*pairs.text_a, *pairs.text_b]))
        sample = self.draw.sample(texts, min(len(texts), _ENOUGH_TEXTS))
        self._texts = [words for text in sample if (words := text.split()[:_MAX_WORDS])] or [[]]
        self._counts = Counter(word.casefold() for words in self._texts for word in words)
        pieces = [p for p in tokenizer.spellings() if p.removeprefix(CONTINUES).isalpha()]
        pieces = [p for p in pieces if p.isascii()] or ["a"]
        self._words = [p for p in pieces if p.isalpha() and len(p) > 2][:_COMMON_WORDS] or ["a"]
        endings = [p.removeprefix(CONTINUES) for p in pieces if p.startswith(CONTINUES)]
        self._syllables = [e for e in endings if 1 < len(e) < 4] or self._words

    def kinds(self) -> Sequence[tuple[Callable[[], tuple[Words, Words]], bool]]:
        """Each way to make a pair, and whether that pair is a match."""
        return [
            (lambda: self._with_near_copy(self._text()), True),
            (lambda: (self._text(), self._text()), False),
            (self._on_two_topics, False),
            (lambda: self._with_near_copy(self._on_another_topic(self._text())), True),
            (self._in_an_unknown_language, False),
            (lambda: (self._text(), self._text()), False),
            (self._sharing_one_word, False),
            (lambda: self._with_near_copy(self._in_an_unknown_language()[0]), True),
            (
                lambda: (
                    self._on_another_topic(self._text()),
                    self._on_another_topic(self._text()),
                ),
                False,
            ),
        ]

    def _text(self) -> Words:
        return self.draw.choice(self._texts)

    def _with_near_copy(self, words: Words) -> tuple[Words, Words]:
        """As it might be typed again: with other punctuation, a slip or a filler word less."""
        copy = [word.strip(".,!?") for word in words]
        if (fillers := [i for i, w in enumerate(copy) if w.casefold() in _FILLERS]) and copy[1:]:
            del copy[self.draw.choice(fillers)]
        long_words = [i for i, word in enumerate(copy) if word.isalpha() and len(word) > 3]
        if len(long_words) > 2 and self.draw.random() < 0.6:
            word = copy[place := self.draw.choice(long_words)]
            start = self.draw.randrange(1, len(word) - 1)
            end = self.draw.choice([start + 1, start + 1, len(word) - 1])  # or an abbreviation
            copy[place] = word[:start] + word[end:]
        return words, copy if copy != words else [*copy, self.draw.choice(".?!")]

    def _on_another_topic(self, words: Words) -> Words:
        """The same frame, with other words in the place of most that carry its meaning."""
        telling = [i for i, w in enumerate(words) if w.casefold().strip(".,!?") not in STOP_WORDS]
        telling.sort(key=lambda place: self._counts[words[place].casefold()])
        replaced = telling[: self.draw.randint((2 * len(telling) + 2) // 3, len(telling))]
        return [self.draw.choice(self._words) if i in replaced else w for i, w in enumerate(words)]

    def _on_two_topics(self) -> tuple[Words, Words]:
        words = self._text()
        other = self._on_another_topic(words)
        return self.draw.choice([words, self._on_another_topic(words)]), other

    def _in_an_unknown_language(self) -> tuple[Words, Words]:
        """Two unrelated sentences, which share their language's sounds and short words."""
        sounds = self.draw.choices(self._syllables, k=30)

        def word() -> str:
            if self.draw.random() < 0.4:
                return self.draw.choice(sounds[:8])
            return "".join(self.draw.choices(sounds, k=self.draw.randint(2, 3)))

        a, b = ([word() for _ in range(self.draw.randint(3, 8))] for _ in range(2))
        return a, b

    def _sharing_one_word(self) -> tuple[Words, Words]:
        """As rows that have only a minor field in common, and may have nothing else."""
        shared = self.draw.choice(self._words)
        a, b = (self._on_another_topic(self._text())[: self.draw.randint(2, 6)] for _ in range(2))
        return [*a, shared], [*b[: self.draw.choice([0, 6])], shared]
