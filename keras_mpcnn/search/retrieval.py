"""Finding a query's best matches: among all candidates, or in a shortlist of a large corpus."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Texts
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.blend import Blend
from keras_mpcnn.search.hits import Hit, add_rows, best_hits, check_top_k, has_content
from keras_mpcnn.search.index import Index
from keras_mpcnn.search.shortlist import SHORTLIST, shortlist
from keras_mpcnn.tasks.thresholds import check_threshold


def rank(scorer: Scorer, query: str, candidates: Texts, top_k: int | None) -> list[Hit]:
    scorer.task.require_match_scores("rank")
    check_top_k(top_k)
    if not has_content(query):
        log.warning("The query is empty, and matches nothing.")
        return []
    texts = candidates.texts
    rows = np.flatnonzero([*map(has_content, texts)])
    scores = scorer.scores([query] * len(rows), [texts[row] for row in rows])
    hits = best_hits(rows, scores, texts, top_k)
    add_rows(hits, candidates)
    return hits


def search(
    scorer: Scorer,
    queries: Sequence[str],
    index: Index,
    top_k: int | None,
    threshold: float | None = None,
) -> list[list[Hit]]:
    """Each query's best matches. With no `top_k`, the whole corpus is scored."""
    scorer.task.require_match_scores("search")
    check_top_k(top_k)
    if threshold is not None:
        check_threshold(scorer.task, threshold)
    if empty := sum(not has_content(query) for query in queries):
        log.warning(f"{empty:,} of {len(queries):,} queries are empty, and match nothing.")
    rows, scores = scored_candidates(
        scorer, queries, index, max(SHORTLIST, top_k or len(index.texts))
    )
    is_kept = (rows >= 0) & (scores >= (-np.inf if threshold is None else threshold))
    results = [
        best_hits(own_rows[kept], own_scores[kept], index.texts, top_k)
        for own_rows, own_scores, kept in zip(rows, scores, is_kept, strict=True)
    ]
    add_rows([hit for hits in results for hit in hits], index.table)
    return results


def scored_candidates(
    scorer: Scorer,
    queries: Sequence[str],
    index: Index,
    size: int = SHORTLIST,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each query's shortlist and their scores, both [queries, size] and best first.

    A tie goes to the earlier row. An empty place has the row -1, and a score of minus infinity.
    """
    if index.encoder != scorer.shortlist_embedder.digest:
        raise InputError("This index was made by another model.\nMake one with this model.")
    if not (queries and index.texts):
        return np.full((len(queries), 1), -1), np.full((len(queries), 1), -np.inf)
    blend = Blend.of(scorer.trained)
    vectors = scorer.shortlist_embedder.embed(queries)
    found = shortlist(queries, vectors, index, size, blend.ngram_share)
    scores = found.model_scores(scorer, queries, index.texts)
    scores = np.where(found.rows < 0, -np.inf, blend.scores(scores, found))
    order = np.lexsort((found.rows, -scores))
    return np.take_along_axis(found.rows, order, 1), np.take_along_axis(scores, order, 1)
