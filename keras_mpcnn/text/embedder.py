"""A text as one vector, for the baseline's cosine and for the shortlist of `search`."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import PADDING, Tokenizer

_PAIRS_AT_A_TIME = 8192

Embed = Callable[[Sequence[str]], np.ndarray]  # as `Embedder.embed`


class Embedder(ABC):
    tokenizer: Tokenizer

    @abstractmethod
    def embed_ids(self, texts: EncodedTexts) -> np.ndarray:
        """[texts, dimensions], each row of length 1 or all zeros."""

    @property
    @abstractmethod
    def digest(self) -> str:
        """A fingerprint: two embedders with the same one give the same vectors."""

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self.embed_ids(EncodedTexts.of(texts, self.tokenizer))

    def cosines(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """The cosine of each first text with its second."""
        cosines = np.empty(len(a))
        for rows in np.split(np.arange(len(a)), range(_PAIRS_AT_A_TIME, len(a), _PAIRS_AT_A_TIME)):
            sides = self.embed_ids(a.take(rows)), self.embed_ids(b.take(rows))
            cosines[rows] = np.einsum("ij,ij->i", *sides)
        return cosines


class StaticEmbedder(Embedder):
    """Sums a text's word vectors, weighted by the tokens' rarity. An empty text gives zeros."""

    def __init__(self, tokenizer: Tokenizer, vectors: np.ndarray, rarity: np.ndarray) -> None:
        self.tokenizer, self.vectors = tokenizer, vectors
        self.token_weights = rarity.copy()
        self.token_weights[PADDING] = 0

    def embed_ids(self, texts: EncodedTexts) -> np.ndarray:
        sums = texts.counts(len(self.vectors), self.token_weights) @ self.vectors
        sums /= np.maximum(np.sqrt(np.einsum("ij,ij->i", sums, sums)), 1e-12)[:, None]
        return sums

    @cached_property
    def digest(self) -> str:
        return embedder_digest(self.tokenizer, [self.vectors, self.token_weights])


def embedder_digest(tokenizer: Tokenizer, arrays: Sequence[np.ndarray]) -> str:
    return array_digest(arrays, json.dumps(tokenizer.to_json()).encode())


def array_digest(arrays: Iterable[np.ndarray], start: bytes = b"") -> str:
    hasher = hashlib.sha256(start)
    for array in arrays:
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()
