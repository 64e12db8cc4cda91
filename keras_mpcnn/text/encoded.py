"""Many texts as token ids, in flat arrays that take four bytes a token."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.text.tokenizer import PADDING, Tokenizer


@dataclass(frozen=True)
class EncodedTexts:
    ids: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray
    cut: int  # texts that had more than max_tokens

    @classmethod
    def of(cls, texts: Sequence[str], tokenizer: Tokenizer) -> Self:
        limit = tokenizer.max_tokens
        ids, counts = array("i"), array("i")
        for text in progress(texts, desc="Tokenizing", unit=" texts"):
            tokens = tokenizer.encode(text, limit + 1)
            ids.extend(tokens[:limit])
            counts.append(len(tokens))
        ids.append(PADDING)  # where `padded` points for the places past a text's end
        lengths = np.minimum(counts, limit).astype(np.int64)
        cut = int(np.count_nonzero(np.asarray(counts) > limit))
        return cls(np.asarray(ids), np.cumsum(lengths) - lengths, lengths, cut)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.ids[self.starts[row] : self.starts[row] + self.lengths[row]]

    def take(self, rows: np.ndarray) -> Self:
        """These texts, which share their ids with the original."""
        return replace(self, starts=self.starts[rows], lengths=self.lengths[rows], cut=0)

    def followed_by(self, others: "EncodedTexts") -> "EncodedTexts":
        starts = np.r_[self.starts, others.starts + len(self.ids)]
        lengths = np.r_[self.lengths, others.lengths]
        return EncodedTexts(np.r_[self.ids, others.ids], starts, lengths, self.cut + others.cut)

    def counts(self, vocabulary_size: int, weights: np.ndarray | None = None) -> Any:
        """A sparse [texts, ids] of how often each id occurs, times its weight."""
        from scipy.sparse import csr_array

        bounds = np.r_[0, np.cumsum(self.lengths)]
        ids = self.ids[np.arange(bounds[-1]) + np.repeat(self.starts - bounds[:-1], self.lengths)]
        values = np.ones(len(ids), np.float32) if weights is None else weights[ids]
        return csr_array((values, ids, bounds), (len(self), vocabulary_size))

    def padded(self, rows: np.ndarray, width: int | None = None) -> np.ndarray:
        """These texts as int32 [rows, width], by default as wide as the longest."""
        lengths = self.lengths[rows, None]
        places = np.arange(width or lengths.max(initial=1))
        return self.ids[np.where(places < lengths, self.starts[rows, None] + places, -1)]
