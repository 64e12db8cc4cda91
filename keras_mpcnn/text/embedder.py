"""A text as one vector: the idf-weighted sum of its tokens' vectors, at length 1.

The baseline is the cosine of two of these, and `search` shortlists by them.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import PADDING, Tokenizer

# Where a model keeps the rows of the vectors that were fitted for search, if any were.
SHORTLIST_IDS, SHORTLIST_VECTORS = "shortlist/ids", "shortlist/vectors"

_CHUNK = 8192


class Embedder:
    def __init__(
        self, tokenizer: Tokenizer, weights: Mapping[str, np.ndarray], is_fitted: bool = False
    ) -> None:
        self.tokenizer = tokenizer
        self.vectors = weights["embedding/vectors"]
        if is_fitted and SHORTLIST_IDS in weights:
            self.vectors = self.vectors.copy()
            self.vectors[weights[SHORTLIST_IDS]] = weights[SHORTLIST_VECTORS]
        self.token_weights = weights["embedding/rarity"].copy()
        self.token_weights[PADDING] = 0

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.embed_ids(EncodedTexts.of(texts, self.tokenizer))

    def embed_ids(self, texts: EncodedTexts) -> np.ndarray:
        """[texts, dimensions]. An empty text gives zeros."""
        sums = texts.counts(len(self.vectors), self.token_weights) @ self.vectors
        sums /= np.maximum(np.sqrt(np.einsum("ij,ij->i", sums, sums)), 1e-12)[:, None]
        return sums

    def cosines(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """Of each first text with its second."""
        cosines = np.empty(len(a))
        for rows in np.split(np.arange(len(a)), range(_CHUNK, len(a), _CHUNK)):
            sides = self.embed_ids(a.take(rows)), self.embed_ids(b.take(rows))
            cosines[rows] = np.einsum("ij,ij->i", *sides)
        return cosines

    @cached_property
    def digest(self) -> str:
        """Two embedders with one digest give the same vectors."""
        hasher = hashlib.sha256(json.dumps(self.tokenizer.to_json()).encode())
        hasher.update(self.vectors.data)
        hasher.update(self.token_weights.data)
        return hasher.hexdigest()
