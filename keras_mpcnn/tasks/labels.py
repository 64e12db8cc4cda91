"""Class labels as people type them."""

import re
import unicodedata
from collections import Counter

from keras_mpcnn.data import Label

_YES = {
    *("1", "true", "t", "yes", "y", "ja", "oui", "si", "sí", "sim", "wahr", "vrai", "verdadero"),
    *("positive", "pos", "+", "same", "match", "matched", "matching", "similar", "equivalent"),
    *("duplicate", "duplicates", "dup", "dupe", "paraphrase", "relevant", "related", "correct"),
    *("right", "good", "ok", "entailment", "entails", "entailed", "accept", "accepted"),
}
_NO = {
    *("0", "-1", "false", "f", "no", "n", "nein", "non", "não", "falsch", "faux", "falso"),
    *("negative", "neg", "-", "different", "distinct", "unique", "mismatch", "wrong", "bad"),
    *("none", "other", "contradiction", "reject", "rejected"),
}
_TRUTHS = dict.fromkeys(("1", "true", "t", "yes", "y"), True)
_TRUTHS |= dict.fromkeys(("0", "false", "f", "no", "n"), False)
_NEGATION = re.compile(r"(not|non|no|un|ir|in|im|dis|mis|nicht|kein)\s?(.+)")


def label_key(label: Label) -> str:
    """What is left of a label without its case, stray space, full stop and number format."""
    spaced = re.sub(r"(?<=\w)[-_](?=\w)", " ", unicodedata.normalize("NFKC", str(label)))
    return " ".join(spaced.casefold().split()).removesuffix(".0").removesuffix(".")


def truth_of(label: Label) -> bool | None:
    """What a plain yes or no means, however it is written."""
    return _TRUTHS.get(label_key(label))


def positive_of(counts: Counter[Label]) -> tuple[Label, bool]:
    """The positive one of two labels, and whether that is sure. A guess is the rarer one."""
    first, second = counts
    if not isinstance(first, str):
        return max(first, second), True
    leaning = _leaning(first, second) - _leaning(second, first)
    if leaning:
        return first if leaning > 0 else second, True
    return min(sorted(counts), key=counts.__getitem__), False


def _leaning(label: Label, other: Label) -> int:
    key = label_key(label)
    negated = _NEGATION.fullmatch(key)
    if negated and (negated[2] == label_key(other) or negated[2] in _YES):
        return -2
    return (key in _YES) - (key in _NO or key.startswith(("not ", "no ", "non ")))
