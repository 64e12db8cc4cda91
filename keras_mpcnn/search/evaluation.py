"""Measuring a model on the job that the data describes: pairs, search, routing or duplicates."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.data.cells import folded, quoted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.dedupe import cluster_neighbours, dedupe, with_copies
from keras_mpcnn.search.index import build_index
from keras_mpcnn.search.linking import link_candidates
from keras_mpcnn.search.retrieval import scored_candidates
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.baseline import baseline_probabilities
from keras_mpcnn.tasks.evaluation import Evaluation, Measurement, measure, warn_of_weak_result
from keras_mpcnn.tasks.metrics import Metrics
from keras_mpcnn.tasks.thresholds import match_threshold

_DEPTH = 10


def evaluate(
    scorer: Scorer,
    data: Pairs | Texts,
    examples: Texts | None = None,
    pooled: bool = False,
    other: Scorer | None = None,
) -> Evaluation:
    """Pairs are scored, or searched if `pooled`. Texts are linked to `examples`, or clustered."""
    if isinstance(data, Pairs) and other and other.task.kind != scorer.task.kind:
        raise InputError(
            f"This model's task is {scorer.task.describe()}, and the other's is "
            f"{other.task.describe()}, so their metrics differ.\nEvaluate each alone."
        )
    if isinstance(data, Texts) and examples:
        _warn_of_unfit_examples(data, examples)

    def measured(model: Scorer) -> Measurement:
        if isinstance(data, Texts):
            return measure_routing(model, data, examples) if examples else _duplicates(model, data)
        model.task.check_labels(data)  # a wrong label fails before the scoring
        if pooled:
            return _pooled(model, data)
        return measure(model.task, data, *model.model_and_baseline(data))

    ours = measured(scorer)
    evaluation = ours.evaluation()
    warn_of_weak_result(data.source, evaluation)
    if other:
        evaluation["difference"] = ours.difference(measured(other))
    return evaluation


def measure_routing(scorer: Scorer, data: Texts, examples: Texts) -> Measurement:
    """How often a text's best example has its cluster, whatever the threshold."""
    scorer.task.require_match_scores("link texts to examples")
    wanted, offered = np.array(data.clusters), np.array(examples.clusters)
    rows, _ = link_candidates(scorer, data.texts, build_index(scorer.shortlist_embedder, examples))
    ours, baseline = (
        (best >= 0) & (offered[best] == wanted)
        for best in (rows[:, 0], _baseline_rows(scorer, data.texts, examples.texts)[:, 0])
    )
    sizes = {"rows": len(data), "queries": len(data), "corpus": len(examples)}
    return Measurement(
        sizes, ours, baseline, lambda hits: {"top_1": hits.mean().item()}, np.array([False, True])
    )


def _warn_of_unfit_examples(data: Texts, examples: Texts) -> None:
    known, texts = set(examples.clusters or ()), set(map(folded, examples.texts))
    if unknown := [cluster for cluster in data.clusters or () if cluster not in known]:
        log.warning(
            f"{data.source}: {len(unknown):,} texts have a label that no example has, such as "
            f"{quoted(unknown[0])}. They count as wrong."
        )
    if shared := sum(folded(text) in texts for text in data.texts):
        log.warning(
            f"{data.source}: {shared:,} of its {len(data):,} texts are among the examples, which "
            "flatters the figures."
        )


def _pooled(scorer: Scorer, pairs: Pairs) -> Measurement:
    """`search` on ranking data, with the candidates of all queries as one corpus."""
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

    def first_right_ranks(results: np.ndarray) -> np.ndarray:
        """Infinity for a query whose results hold no right answer."""
        right_ranks = (
            (rank for rank, row in enumerate(rows, 1) if row >= 0 and corpus[row] in answers[query])
            for query, rows in zip(queries, results[:, :_DEPTH].tolist(), strict=True)
        )
        return np.array([next(ranks, np.inf) for ranks in right_ranks], float)

    index = build_index(scorer.shortlist_embedder, Texts(corpus))
    return Measurement(
        {"rows": len(pairs), "queries": len(queries), "corpus": len(corpus)},
        first_right_ranks(scored_candidates(scorer, queries, index)[0]),
        first_right_ranks(_baseline_rows(scorer, queries, corpus)),
        _summarize_ranks,
        extremes=np.array([np.inf, 1]),
    )


def _baseline_rows(scorer: Scorer, queries: Sequence[str], corpus: Sequence[str]) -> np.ndarray:
    embed = scorer.baseline_embedder.embed
    return nearest(embed(queries), embed(corpus), _DEPTH)[0]


def _summarize_ranks(ranks: np.ndarray) -> Metrics:
    shares = {"top_1": ranks == 1, "top_10": ranks <= _DEPTH, "mrr": 1 / ranks}
    return {name: float(np.mean(values)) for name, values in shares.items()}


def _duplicates(scorer: Scorer, data: Texts) -> Measurement:
    """The clusters of `dedupe` against the true ones, by the pairs of texts that share one."""
    task = scorer.task
    task.require_match_scores("find duplicates")
    threshold = match_threshold(task)

    def baseline_clusters(texts: list[str]) -> np.ndarray:
        index = build_index(scorer.baseline_embedder, Texts(texts))

        def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            cosines = np.vecdot(index.vectors[a], index.vectors[b])
            return task.scores(baseline_probabilities(task, cosines, scorer.trained.baseline_fit))

        return cluster_neighbours(index, score, threshold)

    log.info(
        f"{data.source}: comparing its clusters with those that dedupe finds. To measure routing, "
        f"pass {argument('examples')}."
    )
    found = (
        dedupe(scorer, data.texts, scorer.trained.thresholds["dedupe"]),
        with_copies(data.texts, baseline_clusters),
    )
    ours, baseline = (pair_counts(clusters, data.clusters or ()) for clusters in found)
    extremes = np.array([[0, 2, 2], [2, 2, 2]])  # a cluster of two, joined wrongly and rightly
    return Measurement({"rows": len(data)}, ours, baseline, summarize_pair_counts, extremes)


def pair_counts(found: Sequence[int], truth: Sequence[object]) -> np.ndarray:
    """For each true cluster, its texts' numbers of partners: right, found and true ones."""
    true_ids = np.unique(np.array(truth), return_inverse=True)[1]

    def partners(ids: np.ndarray) -> np.ndarray:
        _, place, sizes = np.unique(ids, return_inverse=True, return_counts=True)
        return np.bincount(true_ids, sizes[place] - 1)

    found_ids = np.array(found, np.int64)
    both = found_ids * len(true_ids) + true_ids
    return np.column_stack([partners(both), partners(found_ids), partners(true_ids)])


def summarize_pair_counts(counts: np.ndarray) -> Metrics:
    right, found, true = counts.sum(axis=0).tolist()
    return {
        "f1": 2 * right / max(found + true, 1),
        "precision": right / found if found else np.nan,
        "recall": right / true if true else np.nan,
    }
