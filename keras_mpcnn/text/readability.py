"""Finding texts that a model can't really read, so that their scores come with a warning."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import MAX_TOKENS
from keras_mpcnn.errors import argument, setting
from keras_mpcnn.text.alphabet import known_scripts, script_of
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer
from keras_mpcnn.text.traits import STOP_WORDS

MULTILINGUAL_VECTORS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_ENOUGH_CHARACTERS = 500  # to judge a text by
# An English vocabulary seldom cuts an English word, and cuts those of other languages once in 5 to
# 8 letters. A text's strangeness is its cuts and its stop words at these values, less its letters.
_A_CUT, _A_STOP_WORD = 12, -36
_PIECES_OF_ENGLISH = 20_000  # a smaller vocabulary cuts English words too
STRANGE_PAIR = 8  # what two texts' strangeness must exceed, so that one rare word is not enough


class Readability:
    """Tells whether a text is too long for a tokenizer, or mostly unknown to it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer

    def is_cut(self, text: str) -> bool:
        limit = self.tokenizer.max_tokens
        is_short = len(text) < limit and text.isascii() and self.tokenizer.kind != "hub"
        return not is_short and len(self.tokenizer.encode(text, limit + 1)) > limit

    def is_foreign(self, text: str) -> bool:
        """Whether most of its letters are in unknown words, or in an unknown script."""
        if text.isascii() and self._spells_any_ascii_word:
            return False
        words = [
            w for w in self.tokenizer.alphabet.split(text[:_ENOUGH_CHARACTERS]) if w[0].isalpha()
        ]
        unknown = (word for word in words if not self._is_known(word))
        return 2 * sum(map(len, unknown)) > sum(map(len, words))

    def unknown_tokens(self) -> list[bool]:
        """For each id, whether it is hashed, or is a piece of a script that has no words here."""
        return [
            self.tokenizer.is_unknown(token)
            or any(script_of(c) not in self.known_scripts for c in piece[-1:] if c.isalpha())
            for token, piece in enumerate(self.tokenizer.spellings())
        ]

    def is_another_language(self, text: str) -> bool:
        """As `is_foreign`, but also in the Latin alphabet. It is too unsure for a single text."""
        ids = self.tokenizer.encode(text[:_ENOUGH_CHARACTERS])
        return self.is_foreign(text) or self.strangeness[ids].sum() > STRANGE_PAIR / 2

    @cached_property
    def strangeness(self) -> np.ndarray:
        """How much each id speaks for another language. Only an English vocabulary can tell."""
        if self.known_scripts != {"LATIN"} or len(self.tokenizer.pieces) < _PIECES_OF_ENGLISH:
            return np.zeros(self.tokenizer.size, np.int64)

        def value(piece: str) -> int:
            word = piece.removeprefix(CONTINUES).casefold()
            is_cut = word.isalpha() and piece.startswith(CONTINUES)
            is_stop_word = not is_cut and len(word) > 2 and word in STOP_WORDS
            return _A_CUT * is_cut + _A_STOP_WORD * is_stop_word - len(word) * word.isalnum()

        return np.array([*map(value, self.tokenizer.spellings())])

    def _is_known(self, word: str) -> bool:
        ids, script = self.tokenizer.encode_word(word), script_of(word[0])
        is_unknown = any(map(self.tokenizer.is_unknown, ids))
        return not is_unknown and script in self.known_scripts

    @cached_property
    def _spells_any_ascii_word(self) -> bool:
        return self._is_known("qzjxkvw")

    @cached_property
    def known_scripts(self) -> set[str]:
        return known_scripts(self.tokenizer.pieces)


def way_to_read_more(tokenizer: Tokenizer) -> str:
    if tokenizer.max_tokens >= MAX_TOKENS:
        return "Split such texts into parts."
    return f"Shorten them, or train with {setting('max_tokens', 'N')}."


class UnreadableTexts:
    """Counts such texts over one job, which may see them in parts, and then warns once."""

    def __init__(self, readability: Readability) -> None:
        self._readability = readability
        self._texts = self._cut = self._foreign = 0

    def count(self, *columns: Iterable[str]) -> None:
        for texts in columns:
            for text in texts:
                self._texts += 1
                self._cut += self._readability.is_cut(text)
                self._foreign += self._readability.is_foreign(text)

    def warn(self) -> None:
        if self._cut:
            tokenizer = self._readability.tokenizer
            log.warning(
                f"{self._share(self._cut)} cut at {tokenizer.max_tokens:,} tokens, "
                f"and the rest was not read. {way_to_read_more(tokenizer)}"
            )
        if self._foreign:
            log.warning(
                f"{self._share(self._foreign)} mostly in a script or in words that this model "
                "doesn't know, so their scores can't be trusted. For other languages than English, "
                f"train with the multilingual vectors: {argument('vectors', MULTILINGUAL_VECTORS)}"
            )

    def _share(self, count: int) -> str:
        return f"{count:,} of {self._texts:,} texts {'was' if count == 1 else 'were'}"
