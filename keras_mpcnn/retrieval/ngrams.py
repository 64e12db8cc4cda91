"""TF-IDF over character n-grams, which finds the model numbers and spellings that vectors miss.

The n-grams are hashed and counted in NumPy. That is about as fast as reading and checking stored
ones would be, so an index file has none. export/node/search.mjs computes the same numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.threads import in_parts

_LENGTHS = (3, 4)
_HASH_BITS, _MULTIPLIER = 20, np.uint32(2654435761)
_MAX_CHARACTERS = 10_000  # about what the embedding of a text covers
_TEXTS_AT_A_TIME = 1000  # so that a text's number and a hash fit in an int32
_ONE = 65535  # a corpus's weights are stored as uint16
_BLOCK = 1_000_000  # products held at a time
_SMALL_CORPUS = 25_000  # up to here, a thorough search reads all postings
_POSTINGS_THOROUGHLY, _POSTINGS_APPROXIMATELY = 20_000, 2500  # read for one query

Sparse = Any  # a SciPy csr_array [texts, hashes]


@dataclass(frozen=True)
class Rarity:
    """How many of some texts have each n-gram."""

    frequencies: np.ndarray
    texts: int

    @classmethod
    def of(cls, counts: Sparse) -> Self:
        frequencies = np.zeros(1 << _HASH_BITS, np.int64)
        np.add.at(frequencies, counts.indices, 1)
        return cls(frequencies, counts.shape[0])

    @cached_property
    def idf(self) -> np.ndarray:
        return (1 + np.log((1 + self.texts) / (1 + self.frequencies))).astype(np.float32)

    def weights(self, counts: Sparse) -> np.ndarray:
        """In place of the counts, these give each row a length of 1."""
        weights, sizes = counts.data * self.idf[counts.indices], np.diff(counts.indptr)
        squares = np.add.reduceat(weights * weights, counts.indptr[:-1][sizes > 0])
        return weights / np.repeat(np.sqrt(squares), sizes[sizes > 0])


class NgramIndex:
    """A corpus as sparse rows. Unless `rarity` is given, it decides how rare an n-gram is."""

    def __init__(self, corpus: Sequence[str], rarity: Rarity | None = None) -> None:
        self._rows = rows = ngram_counts(corpus)
        self._rarity = rarity or Rarity.of(rows)
        for start in range(0, len(corpus), _TEXTS_AT_A_TIME):
            weights = self._rarity.weights(part_of(rows, start, _TEXTS_AT_A_TIME))
            rows.data[rows.indptr[start] :][: len(weights)] = np.rint(weights * _ONE)
        self._postings = self._rows.T.tocsr()
        self._frequencies = np.diff(self._postings.indptr)

    def __len__(self) -> int:
        return self._rows.shape[0]

    def embed(self, texts: Sequence[str]) -> Sparse:
        rows = ngram_counts(texts)
        rows.data = self._rarity.weights(rows)
        return rows

    def nearest(self, queries: Sparse, k: int, approximately: bool = False) -> np.ndarray:
        """For each embedded query, the rows of its k nearest in no order, filled up with -1.

        In a large corpus, only each query's rarest n-grams are looked up, and `approximately` fewer
        still. So the time grows with the number of queries, and not with the corpus.
        """
        count, size = queries.shape[0], len(self)
        budget = _POSTINGS_APPROXIMATELY if approximately else _POSTINGS_THOROUGHLY
        is_exact = size <= _SMALL_CORPUS and not approximately
        step = max(_BLOCK // max(size if is_exact else budget, _BLOCK // _TEXTS_AT_A_TIME), 1)

        def nearest_of_part(start: int) -> np.ndarray:
            part = part_of(queries, start, step)
            products = self._products(part if is_exact else self._rarest(part, budget))
            found = np.full((part.shape[0], min(k, size)), -1, np.int64)
            for row, own in enumerate(map(slice, products.indptr, products.indptr[1:])):
                rows = products.indices[own]
                if len(rows) > k:
                    rows = rows[products.data[own].argpartition(-k)[-k:]]
                found[row, : len(rows)] = rows
            return found

        return np.vstack(in_parts(nearest_of_part, max(count, 1), step, "Comparing spellings"))

    def cosines(self, queries: Sparse, rows: np.ndarray) -> np.ndarray:
        """The cosine of each embedded query with each of its `rows` [queries, k]. -1 gives 0."""
        cosines, (firsts, places) = np.zeros(rows.shape, np.float32), np.nonzero(rows >= 0)
        theirs = _widened(self._rows, rows[firsts, places])
        products = queries[firsts].multiply(theirs)
        sums = np.r_[0, np.cumsum(products.data, dtype=np.float64)]
        cosines[firsts, places] = np.diff(sums[products.indptr]) / _ONE
        return cosines

    def _products(self, queries: Sparse) -> Sparse:
        used, columns = np.unique(queries.indices, return_inverse=True)
        narrow = queries.data, columns.astype(np.int32), queries.indptr
        ours = type(queries)(narrow, (queries.shape[0], len(used)))
        return ours @ _widened(self._postings, used)

    def _rarest(self, queries: Sparse, budget: int) -> Sparse:
        """The queries, with only as many of their rarest n-grams as `budget` postings pay for."""
        sizes, costs = np.diff(queries.indptr), self._frequencies[queries.indices].astype(np.int64)
        owners = np.repeat(np.arange(len(sizes)), sizes)
        # By query and then by cost. Sorting one key is several times faster than `lexsort`.
        keys = owners << 50 | np.minimum(costs, 2**22 - 1) << 28 | np.arange(len(costs))
        order = np.sort(keys) & (2**28 - 1)
        spent = np.r_[0, np.cumsum(costs[order])]
        kept = order[spent[:-1] - np.repeat(spent[queries.indptr[:-1]], sizes) < budget]
        bounds = np.searchsorted(owners[kept], np.arange(len(sizes) + 1)).astype(np.int32)
        return type(queries)((queries.data[kept], queries.indices[kept], bounds), queries.shape)


def ngram_counts(texts: Sequence[str]) -> Sparse:
    """As uint16. They are written into place, since joining parts would take twice the memory."""
    from scipy.sparse import csr_array

    # Lower case can be twice as long. Memory that is never written costs nothing.
    most = len(_LENGTHS) * sum(2 * min(len(text), _MAX_CHARACTERS) for text in texts)
    counts, hashes = np.empty(most, np.uint16), np.empty(most, np.int32)
    bounds = np.zeros(len(texts) + 1, np.int32 if most < 2**31 else np.int64)
    for start in progress(range(0, len(texts), _TEXTS_AT_A_TIME), desc="Counting spellings"):
        own_counts, own_hashes, ends = _counts_of_few(texts[start : start + _TEXTS_AT_A_TIME])
        own = slice(bounds[start], bounds[start] + len(own_counts))
        counts[own], hashes[own] = own_counts, own_hashes
        bounds[start + 1 : start + 1 + len(ends)] = bounds[start] + ends
    for values in (counts, hashes):
        values.resize(bounds[-1], refcheck=False)
    return csr_array((counts, hashes, bounds), (len(texts), 1 << _HASH_BITS))


def _counts_of_few(texts: Sequence[str]) -> tuple[np.ndarray, ...]:
    """Each text is put in lower case, with one space between its words and at both ends."""
    spaced = [f" {' '.join(text[:_MAX_CHARACTERS].lower().split())} " for text in texts]
    codes = np.frombuffer("".join(spaced).encode("utf-32-le", "surrogatepass"), np.uint32)
    starts = np.arange(len(texts) + 1, dtype=np.uint32) << _HASH_BITS
    owners = np.repeat(starts[:-1], [len(text) for text in spaced])
    hashes, found = codes * _MULTIPLIER, []
    for length in range(2, max(_LENGTHS) + 1):
        hashes = (hashes[:-1] + codes[length - 1 :]) * _MULTIPLIER
        if length in _LENGTHS:
            own = owners[: len(hashes)]
            found.append((own | hashes >> (32 - _HASH_BITS))[own == owners[length - 1 :]])
    keys = np.sort(np.concatenate(found))
    firsts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]][: len(keys)])
    counts, keys = np.diff(firsts, append=len(keys)), keys[firsts]
    return counts, keys & ((1 << _HASH_BITS) - 1), np.searchsorted(keys, starts[1:])


def _widened(table: Sparse, rows: np.ndarray) -> Sparse:
    """These rows as float32. Left to itself, SciPy would widen the whole table."""
    chosen = table[rows]
    chosen.data = chosen.data.astype(np.float32)
    return chosen


def part_of(rows: Sparse, start: int, count: int) -> Sparse:
    """A slice, which SciPy would copy even if it is the whole."""
    return rows if count >= rows.shape[0] else rows[start : start + count]
