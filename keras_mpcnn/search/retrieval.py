"""Finding a query's best matches: among all candidates, or in a shortlist of a large corpus."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.hits import Hit, best_hits, check_top_k
from keras_mpcnn.search.index import Index, cosine_weight
from keras_mpcnn.tasks.thresholds import check_threshold

SHORTLIST = 12  # on dev, 20 or 50 put no more right answers first
_PAIRS_AT_A_TIME = 8192


def rank(scorer: Scorer, query: str, candidates: Sequence[str], top_k: int | None) -> list[Hit]:
    scorer.task.require_match_scores("rank")
    check_top_k(top_k)
    scores = scorer.scores([query] * len(candidates), candidates)
    return best_hits(np.arange(len(candidates)), scores, candidates, top_k)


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
    if index.encoder != scorer.shortlist_embedder.digest:
        raise InputError("This index was made by another model.\nMake one with this model.")
    if empty := sum(not query.strip() for query in queries):
        log.warning(f"{empty:,} of {len(queries):,} queries are empty, and match nothing.")
    if not (queries and index.texts):
        return [[] for _ in queries]

    size = max(SHORTLIST, top_k or len(index.texts))
    rows, cosines = nearest(scorer.shortlist_embedder.embed(queries), index.vectors, size)
    rows[[not query.strip() for query in queries]] = -1
    results = []
    step = max(_PAIRS_AT_A_TIME // rows.shape[1], 1)
    for start in progress(range(0, len(queries), step), desc="Searching", unit=" batches"):
        part = slice(start, start + step)
        firsts = [query for query in queries[part] for _ in range(rows.shape[1])]
        scores = scorer.scores(firsts, [index.texts[row] for row in rows[part].ravel()])
        scores = scores.reshape(rows[part].shape)
        if weight := cosine_weight(scorer.task):
            scores = _with_cosines(scores, cosines[part], weight)
        for shortlist, its_scores in zip(rows[part], scores, strict=True):
            kept = (shortlist >= 0) & (its_scores >= (-np.inf if threshold is None else threshold))
            results.append(best_hits(shortlist[kept], its_scores[kept], index.texts, top_k))
    return results


def _with_cosines(scores: np.ndarray, cosines: np.ndarray, weight: float) -> np.ndarray:
    """Add `weight` × (cosine − 0.5) to the log-odds of each probability."""
    odds = scores * np.exp(weight * (cosines.clip(-1, 1) - 0.5))
    return odds / (odds + 1 - scores)
