"""Which script a letter is of, and which scripts a vocabulary has words in."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

# English vocabularies hold the letters of many scripts, and up to 250 Han characters, but no words.
_PIECES_OF_A_KNOWN_SCRIPT, _SHARE_OF_A_KNOWN_SCRIPT = 500, 0.05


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
