"""Measuring `search` on ranking data, by pooling the candidates of all queries into one corpus."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.index import build_index
from keras_mpcnn.search.retrieval import search
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.evaluation import Evaluation
from keras_mpcnn.tasks.metrics import Metrics, bootstrap_intervals

_DEPTH = 10


def evaluate_pooled(scorer: Scorer, pairs: Pairs) -> Evaluation:
    task = scorer.task
    if not isinstance(task, Ranking):
        raise InputError(
            f"A pooled corpus is made of candidates, and this model's task is {task.name}.\n"
            f"Leave out {argument('pooled', True)}, or use a model of ranking."
        )
    answers: dict[str, set[str]] = {}
    for row in np.flatnonzero(task.classes(pairs)).tolist():
        answers.setdefault(pairs.text_a[row], set()).add(pairs.text_b[row])
    queries, corpus = list(answers), list(dict.fromkeys(pairs.text_b))

    def first_right_ranks(results: Sequence[Sequence[int]]) -> np.ndarray:
        """Infinity for a query whose results hold no right answer."""
        right_ranks = (
            (rank for rank, row in enumerate(rows, 1) if corpus[row] in answers[query])
            for query, rows in zip(queries, results, strict=True)
        )
        return np.array([next(ranks, np.inf) for ranks in right_ranks], float)

    results = search(scorer, queries, build_index(scorer, corpus), _DEPTH)
    ranks = first_right_ranks([[hit["corpus_id"] for hit in hits] for hits in results])
    embed = scorer.baseline_embedder.embed
    baseline, _ = nearest(embed(queries), embed(corpus), _DEPTH)
    return {
        "rows": len(pairs),
        "queries": len(queries),
        "corpus": len(corpus),
        "metrics": _summarize(ranks),
        "intervals": bootstrap_intervals(ranks, _summarize),
        "baseline": _summarize(first_right_ranks(baseline.tolist())),
    }


def _summarize(ranks: np.ndarray) -> Metrics:
    shares = {"top_1": ranks == 1, "top_10": ranks <= _DEPTH, "mrr": 1 / ranks}
    return {name: float(np.mean(values)) for name, values in shares.items()}
