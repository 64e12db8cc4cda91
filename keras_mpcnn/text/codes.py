"""The numbers and codes of two texts, such as "48213" and "NV-32L400"."""

import re
from typing import NamedTuple

from keras_mpcnn.data.cells import folded


class Codes(NamedTuple):
    are_in_both: bool
    differ: bool  # each text has one that the other lacks
    overlap: bool  # one of three characters or more is in both


def compare_codes(text_a: str, text_b: str) -> Codes:
    words = [re.findall(r"[^\W_]+", folded(text).replace("-", "")) for text in (text_a, text_b)]
    codes = [[word for word in own if not word.isalpha()] for own in words]
    others = map("".join, reversed(words))
    return Codes(
        all(codes),
        all(any(c not in other for c in own) for own, other in zip(codes, others, strict=True)),
        any(len(code) > 2 for code in {*codes[0]} & {*codes[1]}),
    )
