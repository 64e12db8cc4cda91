"""TF-IDF over character n-grams, which finds the model numbers and spellings that vectors miss.

The n-grams are hashed in NumPy. That is several times faster than scikit-learn's vectorizers, so an
index file need not store them. export/node/search.mjs computes the same numbers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_mpcnn._utils.neighbours import is_quick_to_scan
from keras_mpcnn._utils.threads import in_parts

_LENGTHS = (3, 4)
_HASH_BITS, _MULTIPLIER = 20, np.uint32(2654435761)
_MAX_CHARACTERS = 10_000  # about what the embedding of a text covers
_TEXTS_AT_A_TIME = 1000
_BLOCK = 4_000_000  # products held at a time
_POSTINGS = 4000  # how many of them the approximate search reads for one query


class NgramIndex:
    """A corpus as sparse rows of length 1. The corpus alone decides how rare an n-gram is."""

    def __init__(self, corpus: Sequence[str]) -> None:
        counts = _counts(corpus)
        self._frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        self._idf = (1 + np.log((1 + len(corpus)) / (1 + self._frequencies))).astype(np.float32)
        self.rows = self._weighted(counts)
        self._postings = self.rows.T.tocsr()

    def embed(self, texts: Sequence[str]) -> Any:
        """A sparse [texts, hashes], each row of length 1 or all zeros."""
        return self._weighted(_counts(texts))

    def nearest(self, queries: Any, k: int) -> np.ndarray:
        """For each embedded query, the rows of its k nearest in no order, filled up with -1.

        For many queries in a large corpus, only each query's rarest n-grams are looked up. So the
        time grows with the number of queries, and not with the corpus.
        """
        count, size = queries.shape[0], self.rows.shape[0]
        is_exact = is_quick_to_scan(count, size)
        step = max(_BLOCK // (size if is_exact else _POSTINGS), 1)

        def nearest_of_part(start: int) -> np.ndarray:
            part = queries[start : start + step]
            products = (part if is_exact else self._rarest(part)) @ self._postings
            found = np.full((part.shape[0], min(k, size)), -1, np.int64)
            for row, own in enumerate(map(slice, products.indptr, products.indptr[1:])):
                rows = products.indices[own]
                if len(rows) > k:
                    rows = rows[np.argpartition(products.data[own], -k)[-k:]]
                found[row, : len(rows)] = rows
            return found

        return np.vstack(in_parts(nearest_of_part, max(count, 1), step, "Comparing spellings"))

    def cosines(self, queries: Any, rows: np.ndarray) -> np.ndarray:
        """The cosine of each embedded query with each of its `rows` [queries, k] of the corpus."""
        firsts = np.repeat(np.arange(len(rows)), rows.shape[1])
        return (queries[firsts] * self.rows[rows.ravel()]).sum(axis=1).reshape(rows.shape)

    def _weighted(self, counts: Any) -> Any:
        counts.data *= self._idf[counts.indices]
        counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
        return counts

    def _rarest(self, queries: Any) -> Any:
        """The queries, with only as many of their rarest n-grams as `_POSTINGS` pays for."""
        sizes, costs = np.diff(queries.indptr), self._frequencies[queries.indices]
        order = np.lexsort((costs, np.repeat(np.arange(len(sizes)), sizes)))
        spent = np.r_[0, np.cumsum(costs[order])]
        spent_before = spent[:-1] - np.repeat(spent[queries.indptr[:-1]], sizes)
        queries = queries.copy()
        queries.data[order[spent_before >= _POSTINGS]] = 0
        queries.eliminate_zeros()
        return queries


def _counts(texts: Sequence[str]) -> Any:
    from scipy.sparse import vstack

    def counts_of_part(start: int) -> Any:
        return _counts_of_few(texts[start : start + _TEXTS_AT_A_TIME])

    parts = in_parts(counts_of_part, max(len(texts), 1), _TEXTS_AT_A_TIME, "Counting spellings")
    return vstack(parts, "csr")


def _counts_of_few(texts: Sequence[str]) -> Any:
    """Each text is put in lower case, with one space between its words and at both ends."""
    from scipy.sparse import csr_array

    spaced = [f" {' '.join(text[:_MAX_CHARACTERS].lower().split())} " for text in texts]
    codes = np.frombuffer("".join(spaced).encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in spaced])
    hashes, rows, columns = codes * _MULTIPLIER, [], []
    for length in range(2, max(_LENGTHS) + 1):
        hashes = (hashes[:-1] + codes[length - 1 :]) * _MULTIPLIER
        if length in _LENGTHS:
            is_in_one_text = owners[: len(hashes)] == owners[length - 1 :]
            rows.append(owners[: len(hashes)][is_in_one_text])
            columns.append((hashes[is_in_one_text] >> (32 - _HASH_BITS)).astype(np.int32))
    places = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.ones(len(places[0]), np.float32), places), (len(texts), 1 << _HASH_BITS))
