"""The few texts of a corpus that are worth scoring against each query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.threads import in_parts
from keras_mpcnn.data import Texts
from keras_mpcnn.errors import InputError
from keras_mpcnn.retrieval.hits import has_content
from keras_mpcnn.retrieval.ngrams import NgramIndex, Rarity, part_of
from keras_mpcnn.retrieval.sparse_rows import without_sparse_rows
from keras_mpcnn.retrieval.vectors import VectorIndex, best_first
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.text.embedder import Embedder

SHORTLIST = 12  # on dev, 20 or 50 put no more right answers first
NGRAM_SHARE = 0.4  # of the mix that a shortlist is chosen by
_DEPTH = 2  # in a thorough search, vectors and n-grams each propose so many times the size
_PAIRS_AT_A_TIME, _QUERIES_AT_A_TIME = 8192, 10_000
_COSINES_AT_A_TIME = 2048  # each thread holds both texts' vectors and n-grams for so many pairs
# An approximate search must first build its cells, which takes as long as this many queries.
_FEW_QUERIES = 4000
_FAST_PRODUCTS = 400_000_000  # queries times corpus: a few seconds


class Shortlist(NamedTuple):
    """Arrays [queries, size], nearest first. Empty places come last, and have the row -1."""

    rows: np.ndarray
    nearness: np.ndarray  # a mix of the next two. An empty place has minus infinity
    cosines: np.ndarray
    ngrams: np.ndarray  # the cosines of character n-grams

    def only(self, is_kept: np.ndarray) -> "Shortlist":
        rows, nearness = np.where(is_kept, self.rows, -1), np.where(is_kept, self.nearness, -np.inf)
        return Shortlist(rows, nearness, self.cosines, self.ngrams).nearest(rows.shape[1])

    def nearest(self, size: int) -> "Shortlist":
        order = np.argsort(-self.nearness, kind="stable")[:, :size]
        return Shortlist(*(np.take_along_axis(values, order, 1) for values in self))


def is_large(queries: int, corpus: int) -> bool:
    """Whether an approximate search is much faster than comparing every query with every text."""
    return queries > _FEW_QUERIES and queries * corpus > _FAST_PRODUCTS


def in_job_parts(rows: np.ndarray, corpus: int) -> list[np.ndarray]:
    """The queries of a job on whole tables, so many at a time that they take little of its memory.

    Each part reads all vectors of the corpus, so a larger corpus gets larger parts.
    """
    step = max(_QUERIES_AT_A_TIME, corpus // 10)
    return np.split(rows, range(step, len(rows), step))


@dataclass(frozen=True, eq=False)
class Retriever:
    """A corpus that is ready for `Matcher.search` and `Matcher.link`. Its fields are not public.

    It finds texts by their vectors and by their spelling. Before there is a model, it has no
    vectors, and only `by_spelling` works.
    """

    table: Texts = field(repr=False)
    vectors: VectorIndex = field(default=VectorIndex(np.empty((0, 0), np.int16)), repr=False)
    encoder: str = ""  # the digest of the embedder that made the vectors
    # [texts, columns] of numbers. A query with the same ones finds these rows first. 0 is none.
    keys: np.ndarray | None = field(default=None, repr=False)
    rarity: Rarity | None = field(default=None, repr=False)  # if this is a part of a larger corpus

    @classmethod
    def of(cls, embedder: Embedder, corpus: Texts | list[str]) -> Self:
        table = corpus if isinstance(corpus, Texts) else Texts(corpus)
        return cls(table, VectorIndex.of_texts(embedder, table.texts), embedder.digest)

    @property
    def texts(self) -> list[str]:
        return self.table.texts

    @cached_property
    def can_match(self) -> np.ndarray:
        """For each row, whether it says enough to be linked to."""
        return np.array([*map(has_content, without_sparse_rows(self.table).texts)], bool)

    def by_spelling(self, queries: Sequence[str], size: int) -> np.ndarray:
        """The rows of each query's nearest by n-grams alone, in no order, filled up with -1."""
        approximately = is_large(len(queries), len(self.texts))
        return self._ngrams.nearest(self._ngrams.embed(queries), size, approximately)

    def by_vectors(self, vectors: np.ndarray, size: int) -> np.ndarray:
        """The rows of each vector's nearest, best first, filled up with -1."""
        approximately = is_large(len(vectors), len(self.texts))
        return self.vectors.nearest(vectors, size, self._is_filled, approximately)

    def shortlist(
        self,
        queries: Sequence[str],
        vectors: np.ndarray,
        size: int,
        ngram_share: float | None = None,
        keys: np.ndarray | None = None,
        whole_job: int | None = None,
    ) -> Shortlist:
        """The `size` nearest by a mix of both cosines. An empty text has none, and is in none.

        `whole_job` is the number of queries in all, if these are only some of them.
        """
        if not (queries and self.texts):
            nothing = np.full((len(queries), 1), -1)
            return Shortlist(nothing, nothing * np.inf, nothing * 0.0, nothing * 0.0)
        ngrams, size = self._ngrams.embed(tagged(queries, keys)), min(size, len(self.texts))
        share = NGRAM_SHARE if ngram_share is None else ngram_share
        approximately = is_large(whole_job or len(queries), len(self.texts))
        depth = max(size, SHORTLIST) if approximately else _DEPTH * size
        spelled = self._ngrams.nearest(ngrams, depth, approximately)
        spelled[~self._is_filled[spelled]] = -1
        near = self.vectors.nearest(vectors, depth, self._is_filled, approximately)
        proposed = np.sort(np.hstack([near, spelled]))
        proposed[:, 1:][proposed[:, 1:] == proposed[:, :-1]] = -1
        proposed[[not has_content(query) for query in queries]] = -1

        step = max(_COSINES_AT_A_TIME // proposed.shape[1], 1)

        def best_of_part(start: int) -> Shortlist:
            rows = proposed[start : start + step]
            cosines = np.vecdot(vectors[start : start + step, None], self.vectors[rows])
            overlaps = self._ngrams.cosines(part_of(ngrams, start, step), rows)
            mixed = np.where(rows < 0, -np.inf, (1 - share) * cosines + share * overlaps)
            return Shortlist(rows, mixed, cosines, overlaps).nearest(size)

        parts = in_parts(best_of_part, len(queries), step, "Shortlisting")
        return Shortlist(*map(np.vstack, zip(*parts, strict=True)))

    def candidates(
        self,
        scorer: Scorer,
        queries: Sequence[str],
        size: int = SHORTLIST,
        keys: np.ndarray | None = None,
        whole_job: int | None = None,
    ) -> Shortlist:
        """The shortlist by the model's own vectors."""
        embedder, share = scorer.shortlist_embedder, Blend.of(scorer.trained).ngram_share
        if self.encoder != embedder.digest:
            raise InputError("This index was made by another model.\nMake one with this model.")
        return self.shortlist(queries, embedder.embed(queries), size, share, keys, whole_job)

    def scores(self, scorer: Scorer, queries: Sequence[str], found: Shortlist) -> np.ndarray:
        """[queries, size]. An empty place has a score of minus infinity."""
        scores, (firsts, places) = np.zeros(found.rows.shape), np.nonzero(found.rows >= 0)
        for start in progress(range(0, len(firsts), _PAIRS_AT_A_TIME), desc="Scoring"):
            part = tuple(axis[start : start + _PAIRS_AT_A_TIME] for axis in (firsts, places))
            text_a = [queries[row] for row in part[0].tolist()]
            text_b = [self.texts[row] for row in found.rows[part].tolist()]
            scores[part] = scorer.scores(text_a, text_b)
        scores = Blend.of(scorer.trained).scores(scores, found.cosines, found.ngrams)
        return np.where(found.rows < 0, -np.inf, scores)

    def scored(
        self, scorer: Scorer, queries: Sequence[str], size: int = SHORTLIST
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each query's shortlist and their scores, as `best_first` orders them."""
        found = self.candidates(scorer, queries, size)
        return best_first(found.rows, self.scores(scorer, queries, found))

    @cached_property
    def _is_filled(self) -> np.ndarray:
        return np.array([*map(has_content, self.texts)], bool)

    @cached_property
    def _ngrams(self) -> NgramIndex:
        return NgramIndex(tagged(self.texts, self.keys), self.rarity)


def tagged(texts: Sequence[str], keys: np.ndarray | None) -> Sequence[str]:
    """Each key becomes a long word of its own, which only the texts with that key share."""
    if keys is None or not keys.size:
        return texts
    tags = {
        key: blake2b(b"%d" % key, digest_size=8).hexdigest() for key in np.unique(keys).tolist()
    }
    rows = zip(texts, keys.tolist(), strict=True)
    return [" ".join([*(tags[key] for key in own if key), text]) for text, own in rows]
