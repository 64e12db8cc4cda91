"""How text is cut into words and folded, as data that Python, TensorFlow and ONNX all follow.

A model stores its alphabet, so a newer Unicode database never changes its scores. For the same
reason the pattern lists its characters and uses no class such as \\pL.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from typing import Any, Self

UNKNOWN = "\ufffd"  # what a character outside the alphabet folds to
MAX_FOLD = 3  # characters that one can fold to: a Hangul syllable has three letters
MAX_WORD = 64  # folded characters that a word keeps
MAX_RAW_WORD = 256  # and those read to get them, which bounds the work on a very long word

_BLOCKS = (range(0xD800), range(0xF900, 0x10000), range(0x1D400, 0x1D800))
EMOJI = range(0x1F000, 0x1FB00)  # unassigned ones too, for the emoji to come
_WITHOUT_SPACES = (
    range(0x0E00, 0x0F00),  # Thai, Lao
    range(0x1000, 0x10A0),  # Myanmar
    range(0x1780, 0x1800),  # Khmer
    range(0x2E80, 0x3130),  # kana, Bopomofo
    range(0x31F0, 0xA4D0),  # Han, Yi
    range(0xF900, 0xFB00),  # Han again
    range(0xFF66, 0xFFA0),  # half-width kana
)
# Invisible, and found inside words: the soft hyphen, joiners and variation selectors.
_INVISIBLE = {*"\u00ad\u034f\u200c\u200d\u2060", *map(chr, range(0xFE00, 0xFE10))}
_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPOGRAPHY = dict(zip("‘’“”„‐‑", '\'\'"""--', strict=True))

Runs = list[list[int]]  # a set of characters, as the first and last code point of each run

# English vocabularies hold the letters of many scripts, and up to 250 Han characters, but no words.
_PIECES_OF_A_KNOWN_SCRIPT, _SHARE_OF_A_KNOWN_SCRIPT = 500, 0.05


@dataclass(frozen=True)
class Alphabet:
    """`pattern` matches a word. A character folds as `folds` says, else to itself if `plain`."""

    pattern: str
    folds: dict[str, str]
    plain: Runs
    max_word: int = MAX_WORD
    ignored: str = ""  # a class of characters that fold to nothing, too many to list in `folds`

    def split(self, text: str) -> Iterator[str]:
        return map(re.Match.group, self._word.finditer(encodable(text)))

    def is_one_word(self, text: str) -> bool:
        return self._word.fullmatch(text) is not None

    def fold(self, word: str) -> str:
        characters, word = self.characters, word[:MAX_RAW_WORD]
        if self.ignored:
            word = re.sub(f"[{self.ignored}]", "", word)
        return "".join([characters.get(c, UNKNOWN) for c in word])[: self.max_word]

    @cached_property
    def characters(self) -> dict[str, str]:
        """The whole character map."""
        return {character: character for character in characters_in(self.plain)} | self.folds

    @cached_property
    def _word(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def to_json(self) -> dict[str, Any]:
        # The last two only when set, since an index is known by a digest of this.
        rules = {"max_word": self.max_word, "ignored": self.ignored} if self.ignored else {}
        return {"pattern": self.pattern, "folds": self.folds, "plain": self.plain, **rules}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return cls(**{f.name: saved[f.name] for f in fields(cls) if f.name in saved})


def encodable(text: str) -> str:
    """Half an emoji, which JSON can hold, has no UTF-8. It becomes an unknown character."""
    if text.isascii():
        return text
    return _SURROGATE.sub(UNKNOWN, text)


@cache
def current_alphabet() -> Alphabet:
    """The alphabet for a new model with no transformer."""
    assigned = (c for block in _BLOCKS for c in map(chr, block) if unicodedata.category(c) != "Cn")
    known = {*assigned, *map(chr, EMOJI)}
    kinds: dict[str, list[str]] = {"space": [], "mark": [], "letter": [], "single": []}
    folds = {}
    for character in sorted(known):
        kind = _kind(character)
        kinds[kind].append(character)
        if kind != "space":
            folded = "".join(map(_fold, unicodedata.normalize("NFD", character)))
            folds[character] = folded if known.issuperset(folded) else UNKNOWN
    letter, mark, space = (as_class(runs_of(kinds[kind])) for kind in ("letter", "mark", "space"))
    return Alphabet(
        # The longer match comes first, so engines that take the first and the longest agree.
        pattern=f"[{letter}][{letter}{mark}]*|[^{space}{mark}][{mark}]*",
        folds={character: folded for character, folded in folds.items() if folded != character},
        plain=runs_of(character for character, folded in folds.items() if folded == character),
    )


def _kind(character: str) -> str:
    base = unicodedata.normalize("NFD", character)[0]
    category = unicodedata.category(base)
    if category[0] == "M" or not _fold(base):
        return "mark"
    if category[0] == "Z" or category in ("Cc", "Cf"):
        return "space"
    is_word = category[0] == "L" or category == "Nd"
    return "letter" if is_word and not any(ord(base) in s for s in _WITHOUT_SPACES) else "single"


def _fold(character: str) -> str:
    """Drop case, accents and compatibility forms, such as ligatures and full-width letters."""
    compatible = unicodedata.normalize("NFKD", character)
    if compatible == character and unicodedata.category(character) == "Lo":
        return character  # a letter with no case, as most are
    if len(compatible) > MAX_FOLD or " " in compatible:
        compatible = character
    # Upper case first, so that "ı", "I" and "i" meet.
    folded = unicodedata.normalize("NFD", _unaccented(compatible).upper().casefold())
    return "".join(_TYPOGRAPHY.get(c, c) for c in _unaccented(folded))


def _unaccented(text: str) -> str:
    # Exactly the marks that a normal form may reorder, so what is left is the same in each.
    return "".join(c for c in text if not unicodedata.combining(c) and c not in _INVISIBLE)


def runs_of(characters: Iterable[str]) -> Runs:
    runs: Runs = []
    for code in map(ord, characters):
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    return runs


def characters_in(runs: Runs) -> Iterator[str]:
    return (chr(code) for first, last in runs for code in range(first, last + 1))


def as_class(runs: Runs) -> str:
    """The inside of a character class, in the syntax that Python and RE2 share."""

    def literal(code: int) -> str:
        return f"\\x{code:02x}" if code < 0x100 else chr(code)

    return "".join(f"{literal(first)}-{literal(last)}" for first, last in runs)


def known_scripts(pieces: Sequence[str]) -> set[str]:
    counts = Counter(script_of(piece[0]) for piece in pieces if piece[:1].isalpha())
    enough = min(_PIECES_OF_A_KNOWN_SCRIPT, _SHARE_OF_A_KNOWN_SCRIPT * len(pieces))
    return {"LATIN"} | {script for script, count in counts.items() if count >= enough}


@lru_cache(2**17)
def script_of(character: str) -> str:
    """The first word of a letter's Unicode name, such as CYRILLIC. Japanese counts as one."""
    plain = unicodedata.normalize("NFKD", character)[0]
    script = unicodedata.name(plain, "UNNAMED").replace("-", " ").split()[0]
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script
