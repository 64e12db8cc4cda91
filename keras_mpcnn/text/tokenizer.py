"""The tokenizer's definition, and its Python form. `export` builds the other two from it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from typing import Any, Self

from keras_mpcnn.text.alphabet import MAX_RAW_WORD, Alphabet, Runs, characters_in, encodable

PADDING = 0
CONTINUES = "##"  # marks a piece that does not start its word
WORD_START = "▁"  # SentencePiece marks the pieces that start a word, WordPiece the others
SPECIAL = re.compile(r"\[\w{1,60}]|</?\w{1,60}>", re.ASCII)  # a transformer's [CLS], and its like
_FIRST_HAN, _HAN_CHARACTERS = 0x4E00, 20_000

# A word's key is the sum of its code points times these, which a graph can compute too. They are
# below 2**40 and code points below 2**17, and the sum of all terms fits an int64.
KEY_WEIGHTS = [pow(0x9E3779B97F, place + 1, 2**40 - 87) for place in range(101)]
CODE_BITS = 17
_SHORT_TEXT = 1000  # characters, which bounds what a cache of its parts holds
JUDGED_CHARACTERS = 256  # a text's first, which decide whether it is in a foreign script


@dataclass(frozen=True)
class Tokenizer:
    """Id 0 pads, the next ids are the `pieces`, and the last `unknown_rows` take hashed words.

    A word is folded and then covered with pieces, the longest first. A vocabulary of whole words
    is one with no continuing pieces. A word that can't be covered is hashed whole or, with
    `hashes_characters`, keeps its pieces and has only the characters between them hashed.

    With `foreign_letters` it reads as BERT does: such a word is one token after all, and so is a
    word that fills the alphabet's `max_word`. But a text that is mostly of those letters keeps its
    characters, since the transformer can't read it and the model judges it by its spelling.
    """

    alphabet: Alphabet
    pieces: list[str]
    unknown_rows: int
    max_tokens: int
    kind: str = "standard"
    hashes_characters: bool = False
    foreign_letters: Runs | None = None

    @property
    def first_unknown(self) -> int:
        return 1 + len(self.pieces)

    @property
    def size(self) -> int:
        return self.first_unknown + self.unknown_rows

    @property
    def runs_in_graphs(self) -> bool:
        return self.kind == "standard"

    @cached_property
    def piece_ids(self) -> dict[str, int]:
        return {piece: place + 1 for place, piece in enumerate(self.pieces)}

    def encode(self, text: str, limit: int | None = None) -> list[int]:
        """The ids of the first `limit` tokens, by default `max_tokens`."""
        limit = limit or self.max_tokens
        ids: list[int] = []
        parts: Iterable[str]
        if self.kind == "standard" and text.isascii() and len(text) <= _SHORT_TEXT:
            parts, encode = text.split(" "), self._encode_between_spaces
        else:
            parts, encode = split_words(text, self.alphabet, self.kind), self._word_encoder(text)
        for part in parts:
            ids += encode(part)
            if len(ids) >= limit:
                break
        return ids[:limit]

    def encode_with_spans(self, text: str, limit: int) -> list[tuple[int, int, int]]:
        """The first `limit` tokens, each as its id and the start and end of its word in `text`."""
        tokens: list[tuple[int, int, int]] = []
        text, encode_word, end = encodable(text), self._word_encoder(text), 0
        for word in split_words(text, self.alphabet, self.kind):
            # Treebank respells quotes, which then get no span.
            start = end if word in ("``", "''") else max(text.find(word, end), end)
            end = start + len(word) * text.startswith(word, start)
            tokens += [(token, start, end) for token in encode_word(word)]
            if len(tokens) >= limit:
                break
        return tokens[:limit]

    @cached_property
    def encode_word(self) -> Callable[[str], list[int]]:
        return lru_cache(2**17)(lambda word: self._cover(self.alphabet.fold(word)))

    @cached_property
    def _encode_between_spaces(self) -> Callable[[str], list[int]]:
        """For ASCII. What recurs is then not split again, which is the slowest step."""
        split, encode_word = self.alphabet.split, self._word_encoder("")
        return lru_cache(2**17)(lambda part: [i for word in split(part) for i in encode_word(word)])

    def is_unknown(self, token: int) -> bool:
        return token >= self.first_unknown

    def hashed(self, text: str) -> int:
        """The id of a word, or of one character, that no piece covers."""
        key = ord(text) if self.hashes_characters and len(text) == 1 else word_key(text)
        return self.first_unknown + key % self.unknown_rows

    def spellings(self) -> list[str]:
        """Each id's piece, as WordPiece writes it. A hashed id gets a Han character of its own."""
        hashed = (chr(_FIRST_HAN + row % _HAN_CHARACTERS) for row in range(self.unknown_rows))
        return ["", *("" if SPECIAL.fullmatch(piece) else piece for piece in self.pieces), *hashed]

    @cached_property
    def foreignness(self) -> dict[str, int]:
        """A text is foreign if its characters' values add up to more than 0. Others count -1."""
        return dict.fromkeys(characters_in(self.foreign_letters or []), 1) | {" ": 0}

    def _word_encoder(self, text: str) -> Callable[[str], list[int]]:
        if self.foreign_letters is None:
            return self.encode_word
        values = (self.foreignness.get(c, -1) for c in text[:JUDGED_CHARACTERS])
        return self._encode_as_bert if text.isascii() or sum(values) <= 0 else self.encode_word

    @cached_property
    def _encode_as_bert(self) -> Callable[[str], list[int]]:
        @lru_cache(2**17)
        def encode(word: str) -> list[int]:
            ids = self._cover(word := self.alphabet.fold(word))
            fails = len(word) == self.alphabet.max_word or any(map(self.is_unknown, ids))
            return [self.hashed(word)] if fails else ids

        return encode

    def _cover(self, word: str) -> list[int]:
        ids, start, end = [], 0, len(word)
        while start < end:
            piece = (CONTINUES if start else "") + word[start:end]
            if piece in self.piece_ids:
                ids.append(self.piece_ids[piece])
                start, end = end, len(word)
            elif self.hashes_characters and end == start + 1:
                ids.append(self.hashed(word[start]))
                start, end = end, len(word)
            else:
                end -= 1
        return ids if start == len(word) else [self.hashed(word)]

    def __getstate__(self) -> dict[str, Any]:
        """For pickle, which can't store the cached functions."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def to_json(self) -> dict[str, Any]:
        return {
            "tokenizer": self.kind,
            "max_tokens": self.max_tokens,
            "unknown_rows": self.unknown_rows,
            # Only when set, since an index is known by a digest of this.
            **({"hashes_characters": True} if self.hashes_characters else {}),
            **({} if self.foreign_letters is None else {"foreign_letters": self.foreign_letters}),
            **self.alphabet.to_json(),
            "pieces": self.pieces,
        }

    def definition(self) -> dict[str, Any]:
        """All that another program needs to make the same ids."""
        limits = {"max_raw_word": MAX_RAW_WORD, "max_word": self.alphabet.max_word}
        return self.to_json() | limits | {"key_weights": KEY_WEIGHTS[: self.alphabet.max_word]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        sizes = saved["unknown_rows"], saved["max_tokens"]
        rules = {k: saved[k] for k in ("hashes_characters", "foreign_letters") if k in saved}
        return cls(Alphabet.from_json(saved), saved["pieces"], *sizes, saved["tokenizer"], **rules)


def split_words(text: str, alphabet: Alphabet, kind: str) -> Iterable[str]:
    return alphabet.split(text) if kind == "standard" else _treebank()(text)


def word_key(word: str) -> int:
    return sum(ord(c) * weight for c, weight in zip(word, KEY_WEIGHTS, strict=False))


def packed_characters(alphabet: Alphabet) -> dict[str, int]:
    """The character map with each fold's code points in one integer, the first lowest."""
    return {
        character: sum(ord(c) << CODE_BITS * place for place, c in enumerate(folded))
        for character, folded in alphabet.characters.items()
    }


@lru_cache(1)
def _treebank() -> Callable[[str], list[str]]:
    from nltk.tokenize import TreebankWordTokenizer

    return TreebankWordTokenizer().tokenize
