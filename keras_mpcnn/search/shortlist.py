"""The few texts of a corpus that are worth scoring against each query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn._utils.threads import in_parts
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.hits import has_content

if TYPE_CHECKING:
    from keras_mpcnn.search.index import Index

SHORTLIST = 12  # on dev, 20 or 50 put no more right answers first
NGRAM_SHARE = 0.4  # of the mix that a shortlist is chosen by
_DEPTH = 2  # vectors and n-grams each propose this many times the shortlist's size
_PAIRS_AT_A_TIME = 8192


@dataclass(frozen=True)
class Shortlist:
    """Three arrays [queries, size], nearest first. A row of -1 is an empty place."""

    rows: np.ndarray
    cosines: np.ndarray
    ngrams: np.ndarray  # the cosines of character n-grams

    def model_scores(
        self, scorer: Scorer, queries: Sequence[str], corpus: Sequence[str]
    ) -> np.ndarray:
        """The model's score of each query with each of its candidates. Empty places get 0."""
        scores, (firsts, places) = np.zeros(self.rows.shape), np.nonzero(self.rows >= 0)
        with progress(total=len(firsts), desc="Scoring", unit=" pairs") as bar:
            for start in range(0, len(firsts), _PAIRS_AT_A_TIME):
                part = tuple(axis[start : start + _PAIRS_AT_A_TIME] for axis in (firsts, places))
                text_a = [queries[row] for row in part[0].tolist()]
                scores[part] = scorer.scores(text_a, [corpus[r] for r in self.rows[part].tolist()])
                bar.update(len(text_a))
        return scores


def shortlist(
    queries: Sequence[str],
    vectors: np.ndarray,
    index: "Index",
    size: int,
    ngram_share: float = NGRAM_SHARE,
) -> Shortlist:
    """The `size` nearest by a mix of both cosines. An empty text has none, and is in none."""
    ngrams, size = index.ngrams.embed(queries), min(size, len(index.texts))
    filled, filled_vectors = index.filled
    proposed = index.ngrams.nearest(ngrams, _DEPTH * size)
    if len(filled) < len(index.texts):
        proposed[~np.isin(proposed, filled)] = -1
    if len(filled):
        by_vectors = nearest(vectors, filled_vectors, _DEPTH * size)[0]
        proposed = np.hstack([np.where(by_vectors < 0, -1, filled[by_vectors]), proposed])
    proposed = np.sort(proposed)
    proposed[:, 1:][proposed[:, 1:] == proposed[:, :-1]] = -1

    step = max(_PAIRS_AT_A_TIME // proposed.shape[1], 1)

    def best_of_part(start: int) -> list[np.ndarray]:
        rows = proposed[start : start + step]
        cosines = np.vecdot(vectors[start : start + step, None], index.vectors[rows])
        overlaps = index.ngrams.cosines(ngrams[start : start + step], rows)
        mixed = np.where(rows < 0, -np.inf, (1 - ngram_share) * cosines + ngram_share * overlaps)
        best = np.argsort(-mixed, kind="stable")[:, :size]
        return [np.take_along_axis(values, best, 1) for values in (rows, cosines, overlaps)]

    parts = in_parts(best_of_part, len(queries), step, "Shortlisting")
    found = Shortlist(*map(np.vstack, zip(*parts, strict=True)))
    found.rows[[not has_content(query) for query in queries]] = -1
    return found
