"""Each token's spelling as a row of numbers, so that a model can compare spellings from ids alone.

A run of three characters has a key: the sum of one hash for each of its places. A piece therefore
knows the keys of the runs inside it, and its share of those that it begins or ends. So a word has
the same keys however it was cut into pieces.
"""

import zlib
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from keras_mpcnn.text.alphabet import Alphabet
from keras_mpcnn.text.tokenizer import CONTINUES

_HASHES = 4096  # for each place of a run
KEYS = 3 * _HASHES + 1  # the key 0 means that there is no run
INNER_RUNS = 7  # a longer piece is known by its beginning and its end
JOINED = 2  # two tokens are in one word if their `joins_on` and `joins_back` add up to this


class Traits(NamedTuple):
    """A row's first columns. The piece's own key follows them, and then its inner runs' keys."""

    # Shares of the keys of runs that cross into a neighbour. Each is 0 if the piece has none.
    first_one: int = 0  # its first character, as the end of a run
    first_two: int = 0
    last_one: int = 0  # its last character, as the start of a run
    last_two: int = 0
    middle: int = 0  # its only character, as the middle of a run
    joins_back: int = 0
    joins_on: int = -JOINED
    letters: int = 0  # digits too, but no punctuation
    digits: int = 0
    unknown: int = 0  # its letters, if the model knows nothing of what they mean
    strangeness: int = 0  # as `Readability` gives it


COLUMNS = len(Traits._fields) + 1 + INNER_RUNS


def spelling_table(
    pieces: Iterable[str],
    alphabet: Alphabet,
    is_unknown: np.ndarray | bool = False,
    strangeness: np.ndarray | int = 0,
) -> np.ndarray:
    """[pieces, COLUMNS], for pieces as WordPiece writes them. An empty one has no spelling."""
    table, column = np.array([_row(p, alphabet) for p in pieces], np.float32), Traits._fields.index
    table[:, column("unknown")] = table[:, column("letters")] * is_unknown
    table[:, column("strangeness")] = strangeness
    return table


def _row(piece: str, alphabet: Alphabet) -> list[int]:
    continues = piece.startswith(CONTINUES) and piece != CONTINUES
    text = alphabet.fold(piece.removeprefix(CONTINUES) if continues else piece)
    if not (word := "".join(filter(str.isalnum, text))):
        # A hyphen holds a code together. Spaces around it are not in the ids.
        blank = Traits(joins_on=JOINED) if text == "-" else Traits()
        return [*blank, *[0] * (1 + INNER_RUNS)]

    # In a script without spaces, a character joins any other that is not ASCII.
    is_spaceless = not alphabet.is_one_word(word[0] * 2)
    is_long = len(word) > 1
    traits = Traits(
        first_one=_key(word[0], 2),
        first_two=is_long * _key(word[:2], 1),
        last_one=_key(word[-1]),
        last_two=is_long * _key(word[-2:]),
        middle=(not is_long) * _key(word[0], 1),
        joins_back=1 if is_spaceless else JOINED * continues,
        joins_on=int(not word[-1].isascii()),
        letters=len(word),
        digits=sum(map(str.isdigit, word)),
    )
    inner = [_key(word[start : start + 3]) for start in range(min(len(word) - 2, INNER_RUNS))]
    own = 1 + zlib.crc32(word.encode()) % (KEYS - 1)
    return [*traits, own, *inner, *[0] * (INNER_RUNS - len(inner))]


def _key(characters: str, first_place: int = 0) -> int:
    return sum(_hash(c, place) for place, c in enumerate(characters, first_place))


@cache
def _hash(character: str, place: int) -> int:
    # Squared, since a CRC is linear and its sums would collide in patterns.
    return 1 + (zlib.crc32(f"{place}{character}".encode()) ** 2 >> 20) % _HASHES
