"""Pairs whose label needs no person: a text with itself, and with an unrelated text.

A few labelled pairs often lie in a narrow band of the starting model's scores, as those from
`suggest` do. These pairs show what lies on both sides of that band.
"""

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.prepare import Examples

_OF_EACH_KIND = 50
_WEIGHT_OF_EACH_KIND = 10  # counted in labelled pairs, so that many labels outweigh it


def with_anchors(examples: Examples) -> Examples:
    """Examples of two classes, followed by anchors, whose targets sum to less than 1."""
    pairs, count = examples.pairs, len(examples.pairs)
    rows = np.linspace(0, count - 1, min(count, _OF_EACH_KIND), dtype=np.int64)
    others = (rows + count // 2) % count
    copies = [pairs.text_a[row] for row in rows]
    unrelated = [pairs.text_b[row] for row in others]
    targets = np.repeat([[0, 1], [1, 0]], len(rows), axis=0) * min(
        _WEIGHT_OF_EACH_KIND / len(rows), 1
    )
    return Examples(
        Pairs([*pairs.text_a, *copies, *copies], [*pairs.text_b, *copies, *unrelated]),
        examples.a.followed_by(examples.a.take(np.tile(rows, 2))),
        examples.b.followed_by(examples.a.take(rows)).followed_by(examples.b.take(others)),
        np.vstack([examples.targets, targets]).astype(np.float32),
    )
