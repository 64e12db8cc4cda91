"""Pairs as a model is trained on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Examples:
    """Tokenized pairs, with the target distribution of each."""

    pairs: Pairs
    a: EncodedTexts
    b: EncodedTexts
    targets: np.ndarray

    @classmethod
    def of(cls, pairs: Pairs, targets: np.ndarray, tokenizer: Tokenizer) -> Self:
        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (pairs.text_a, pairs.text_b))
        return cls(pairs, a, b, targets)

    def take(self, rows: np.ndarray) -> Self:
        pairs = self.pairs.take(rows.tolist())
        return type(self)(pairs, self.a.take(rows), self.b.take(rows), self.targets[rows])

    def followed_by(self, others: "Examples") -> "Examples":
        """Both sets as one to train on: it has their targets and any groups, but no labels."""
        ours, theirs = self.pairs, others.pairs
        groups = [*ours.groups, *(theirs.groups or ())] if ours.groups else None
        return Examples(
            Pairs([*ours.text_a, *theirs.text_a], [*ours.text_b, *theirs.text_b], None, groups),
            self.a.followed_by(others.a),
            self.b.followed_by(others.b),
            np.vstack([self.targets, others.targets]),
        )
