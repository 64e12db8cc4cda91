"""Many texts as token ids, in flat arrays that take four bytes a token."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn.messages import progress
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
            own = tokenizer.encode(text, limit + 1)
            ids.extend(own[:limit])
            counts.append(len(own))
        ids.append(PADDING)  # where `padded` points for the places past a text's end
        lengths = np.minimum(counts, limit).astype(np.int64)
        cut = int(np.count_nonzero(np.asarray(counts) > limit))
        return cls(np.asarray(ids), np.cumsum(lengths) - lengths, lengths, cut)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.ids[self.starts[row] : self.starts[row] + self.lengths[row]]

    def padded(self, rows: np.ndarray, width: int | None = None) -> np.ndarray:
        """These texts as int32 [rows, width], by default as wide as the longest."""
        lengths = self.lengths[rows, None]
        places = np.arange(width or max(lengths.max(), 1))
        return self.ids[np.where(places < lengths, self.starts[rows, None] + places, -1)]
