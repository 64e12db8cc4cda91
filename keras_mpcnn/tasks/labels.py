"""What the name of a class says about whether it is the positive one."""

import re
import unicodedata
from collections.abc import Iterable

from keras_mpcnn.data import Label
from keras_mpcnn.data.labels import meaning_of

_MUTUAL = {"same", "similar", "equivalent", "duplicate", "paraphrase"}
_YES = {
    *("yes", "positive", "+", "match", "matched", "matching", "relevant", "related", "correct"),
    *("right", "good", "ok", "entailment", "entails", "entailed", "accept", "accepted", *_MUTUAL),
}
_NO = {
    *("no", "-1", "negative", "-", "different", "distinct", "unique", "mismatch", "wrong", "bad"),
    *("none", "other", "contradiction", "reject", "rejected"),
}
_NEGATION = re.compile(r"(not|non|no|un|ir|in|im|dis|mis|nicht|kein)\s?(.+)")


def label_key(label: Label) -> str:
    """What is left of a label without its case, stray space, full stop and number format."""
    spaced = re.sub(r"(?<=\w)[-_](?=\w)", " ", unicodedata.normalize("NFKC", str(label)))
    return " ".join(spaced.casefold().split()).removesuffix(".0").removesuffix(".")


def label_meaning(label: Label) -> str:
    """The same for the spellings of one class, such as "dup" and "Duplicate", or 1 and "yes"."""
    return meaning_of(label_key(label))


def truth_of(label: Label) -> bool | None:
    """What a plain yes or no means, however it is written."""
    return {"yes": True, "no": False}.get(label_meaning(label))


def is_match(label: Label) -> bool | None:
    """What one label says of a pair, with no other class to compare it with."""
    leaning = _leaning(label, "yes")
    return leaning > 0 if leaning else None


def is_mutual(words: Iterable[Label]) -> bool:
    """Whether a word, such as "duplicate", says of two texts what holds in either order."""
    return not _MUTUAL.isdisjoint(map(label_meaning, words))


def positive_of(first: Label, second: Label) -> Label | None:
    """The larger number, or the word that affirms. None if the labels don't tell."""
    if not isinstance(first, str):
        return max(first, second)
    leaning = _leaning(first, second) - _leaning(second, first)
    return None if not leaning else first if leaning > 0 else second


def _leaning(label: Label, other: Label) -> int:
    key, meaning = label_key(label), label_meaning(label)
    negated = _NEGATION.fullmatch(key)
    if negated and label_meaning(negated[2]) in (label_meaning(other), *_YES):
        return -2
    return (meaning in _YES) - (meaning in _NO or key.startswith(("not ", "no ", "non ")))
