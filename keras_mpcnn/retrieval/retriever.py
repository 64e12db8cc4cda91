"""The few texts of a corpus that are worth scoring against each query."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn._utils.threads import in_parts
from keras_mpcnn.data import Texts
from keras_mpcnn.errors import InputError
from keras_mpcnn.retrieval.hits import has_content
from keras_mpcnn.retrieval.ngrams import NgramIndex
from keras_mpcnn.retrieval.sparse_rows import without_sparse_rows
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.text.embedder import Embedder

SHORTLIST = 12  # on dev, 20 or 50 put no more right answers first
NGRAM_SHARE = 0.4  # of the mix that a shortlist is chosen by
_DEPTH = 2  # vectors and n-grams each propose this many times the shortlist's size
_PAIRS_AT_A_TIME = 8192


class Shortlist(NamedTuple):
    """Three arrays [queries, size], nearest first. A row of -1 is an empty place."""

    rows: np.ndarray
    cosines: np.ndarray
    ngrams: np.ndarray  # the cosines of character n-grams


@dataclass(frozen=True, eq=False)
class Retriever:
    """A corpus that is ready for `Matcher.search` and `Matcher.link`. Its fields are not public.

    It finds texts by their vectors and by their spelling. Before there is a model, it has no
    vectors, and only `by_spelling` works.
    """

    table: Texts = field(repr=False)
    vectors: np.ndarray = field(default_factory=lambda: np.empty((0, 0)), repr=False)
    encoder: str = ""  # the digest of the embedder that made the vectors
    # [texts, columns] of numbers. A query with the same ones finds these rows first. 0 is none.
    keys: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def of(cls, embedder: Embedder, corpus: Texts | list[str]) -> Self:
        table = corpus if isinstance(corpus, Texts) else Texts(corpus)
        return cls(table, embedder.embed(table.texts), embedder.digest)

    @property
    def texts(self) -> list[str]:
        return self.table.texts

    @cached_property
    def can_match(self) -> np.ndarray:
        """For each row, whether it says enough to be linked to."""
        return np.array([*map(has_content, without_sparse_rows(self.table).texts)], bool)

    def by_spelling(self, queries: Sequence[str], size: int) -> np.ndarray:
        """The rows of each query's nearest by n-grams alone, in no order, filled up with -1."""
        return self._ngrams.nearest(self._ngrams.embed(queries), size)

    def by_vectors(self, vectors: np.ndarray, size: int) -> np.ndarray:
        """The rows of each vector's nearest, best first, filled up with -1."""
        filled, filled_vectors = self._filled
        if not len(filled):
            return np.full((len(vectors), 1), -1)
        places = nearest(vectors, filled_vectors, size)[0]
        return np.where(places < 0, -1, filled[places])

    def shortlist(
        self,
        queries: Sequence[str],
        vectors: np.ndarray,
        size: int,
        ngram_share: float | None = None,
        keys: np.ndarray | None = None,
    ) -> Shortlist:
        """The `size` nearest by a mix of both cosines. An empty text has none, and is in none."""
        ngrams, size = self._ngrams.embed(_tagged(queries, keys)), min(size, len(self.texts))
        share = NGRAM_SHARE if ngram_share is None else ngram_share
        spelled = self._ngrams.nearest(ngrams, _DEPTH * size)
        if len(filled := self._filled[0]) < len(self.texts):
            spelled[~np.isin(spelled, filled)] = -1
        proposed = np.sort(np.hstack([self.by_vectors(vectors, _DEPTH * size), spelled]))
        proposed[:, 1:][proposed[:, 1:] == proposed[:, :-1]] = -1

        step = max(_PAIRS_AT_A_TIME // proposed.shape[1], 1)

        def best_of_part(start: int) -> list[np.ndarray]:
            rows = proposed[start : start + step]
            cosines = np.vecdot(vectors[start : start + step, None], self.vectors[rows])
            overlaps = self._ngrams.cosines(ngrams[start : start + step], rows)
            mixed = np.where(rows < 0, -np.inf, (1 - share) * cosines + share * overlaps)
            best = np.argsort(-mixed, kind="stable")[:, :size]
            return [np.take_along_axis(values, best, 1) for values in (rows, cosines, overlaps)]

        parts = in_parts(best_of_part, len(queries), step, "Shortlisting")
        found = Shortlist(*map(np.vstack, zip(*parts, strict=True)))
        found.rows[[not has_content(query) for query in queries]] = -1
        return found

    def scored(
        self,
        scorer: Scorer,
        queries: Sequence[str],
        size: int = SHORTLIST,
        keys: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows of each query's shortlist and their scores, both [queries, size], best first.

        A tie goes to the earlier row. An empty place has the row -1, and a score of minus infinity.
        """
        embedder, blend = scorer.shortlist_embedder, Blend.of(scorer.trained)
        if self.encoder != embedder.digest:
            raise InputError("This index was made by another model.\nMake one with this model.")
        if not (queries and self.texts):
            return np.full((len(queries), 1), -1), np.full((len(queries), 1), -np.inf)
        rows, *cosines = self.shortlist(
            queries, embedder.embed(queries), size, blend.ngram_share, keys
        )
        scores = blend.scores(self._model_scores(scorer, queries, rows), *cosines)
        scores = np.where(rows < 0, -np.inf, scores)
        order = np.lexsort((rows, -scores))
        return np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)

    def _model_scores(self, scorer: Scorer, queries: Sequence[str], rows: np.ndarray) -> np.ndarray:
        scores, (firsts, places) = np.zeros(rows.shape), np.nonzero(rows >= 0)
        with progress(total=len(firsts), desc="Scoring", unit=" pairs") as bar:
            for start in range(0, len(firsts), _PAIRS_AT_A_TIME):
                part = tuple(axis[start : start + _PAIRS_AT_A_TIME] for axis in (firsts, places))
                text_a = [queries[row] for row in part[0].tolist()]
                scores[part] = scorer.scores(text_a, [self.texts[r] for r in rows[part].tolist()])
                bar.update(len(text_a))
        return scores

    @cached_property
    def _filled(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are not empty, and their vectors."""
        rows = np.flatnonzero([*map(has_content, self.texts)])
        return rows, self.vectors if len(rows) == len(self.vectors) else self.vectors[rows]

    @cached_property
    def _ngrams(self) -> NgramIndex:
        return NgramIndex(_tagged(self.texts, self.keys))


def _tagged(texts: Sequence[str], keys: np.ndarray | None) -> Sequence[str]:
    """Each key becomes a long word of its own, which only the texts with that key share."""
    if keys is None or not keys.size:
        return texts
    tags = {
        key: blake2b(b"%d" % key, digest_size=8).hexdigest() for key in np.unique(keys).tolist()
    }
    rows = zip(texts, keys.tolist(), strict=True)
    return [" ".join([*(tags[key] for key in own if key), text]) for text, own in rows]
