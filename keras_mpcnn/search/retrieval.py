"""Searching a corpus: shortlist by vectors, then score the shortlist."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.scorer import Scorer, best_hits
from keras_mpcnn.search.index import Index, build_index
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.evaluation import Evaluation
from keras_mpcnn.tasks.metrics import Metrics, bootstrap_intervals

SHORTLIST = 12  # on dev, 20 or 50 put no more right answers first
_PAIRS_AT_A_TIME = 8192

Hits = list[dict[str, Any]]


def search(
    trained: TrainedModel,
    scorer: Scorer,
    queries: Sequence[str],
    index: Index,
    top_k: int,
    threshold: float | None = None,
) -> list[Hits]:
    task = trained.task
    task.check_scores_matches("search")
    if threshold is not None:
        task.check_threshold(threshold)
    if index.encoder != trained.encoder.digest:
        raise InputError("This index was made by another model.\nMake one with this model.")
    rows, cosines = index.nearest(trained.encoder.embed(queries), max(SHORTLIST, top_k))

    results = []
    step = max(_PAIRS_AT_A_TIME // rows.shape[1], 1)
    for start in progress(range(0, len(queries), step), desc="Searching", unit=" batches"):
        part = slice(start, start + step)
        firsts = [query for query in queries[part] for _ in range(rows.shape[1])]
        scores = scorer.scores(firsts, [index.texts[row] for row in rows[part].ravel()])
        scores = task.search_scores(scores.reshape(rows[part].shape), cosines[part])
        for own_rows, own in zip(rows[part], scores, strict=True):
            kept = (own_rows >= 0) & (own >= (-np.inf if threshold is None else threshold))
            results.append(best_hits(own_rows[kept], own[kept], index.texts, top_k))
    return results


def evaluate_pooled(trained: TrainedModel, scorer: Scorer, pairs: Pairs) -> Evaluation:
    """How search does when each query meets the candidates of all queries."""
    task = trained.task
    if not isinstance(task, Ranking):
        raise InputError(
            f"A pooled corpus is made of candidates, and this model's task is {task.name}.\n"
            "Leave out --pooled, or use a model of ranking."
        )
    task.check_measurable(pairs)
    answers: dict[str, set[str]] = {}
    for row in np.flatnonzero(task.classes(pairs)).tolist():
        answers.setdefault(pairs.text_a[row], set()).add(pairs.text_b[row])
    queries, corpus = list(answers), list(dict.fromkeys(pairs.text_b))

    def ranks(results: Sequence[Sequence[int]]) -> np.ndarray:
        """Of each query's first right answer, or infinity if it is not among the results."""
        places = (
            (place for place, row in enumerate(rows, 1) if corpus[row] in answers[query])
            for query, rows in zip(queries, results, strict=True)
        )
        return np.array([next(own, np.inf) for own in places], float)

    results = search(trained, scorer, queries, build_index(trained.encoder, corpus), 10)
    own = ranks([[hit["corpus_id"] for hit in hits] for hits in results])
    plain = nearest(
        trained.baseline_embedder.embed(queries), trained.baseline_embedder.embed(corpus), 10
    )
    return {
        "rows": len(pairs),
        "queries": len(queries),
        "corpus": len(corpus),
        "metrics": _summarize(own),
        "intervals": bootstrap_intervals(own, _summarize),
        "baseline": _summarize(ranks(plain[0].tolist())),
    }


def _summarize(ranks: np.ndarray) -> Metrics:
    shares = {"top_1": ranks == 1, "top_10": ranks <= 10, "mrr": 1 / ranks}
    return {name: float(np.mean(values)) for name, values in shares.items()}
