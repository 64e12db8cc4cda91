"""The job of finding a query's best matches: among its candidates, or in a large corpus."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.data.results import check_top_k
from keras_mpcnn.errors import InputError, argument, setting
from keras_mpcnn.frontends import front_end_for
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs.pairs import Job, TrainingRequest
from keras_mpcnn.retrieval.hits import Hit, add_rows, add_spans, best_hits, has_content
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.weights import Weights
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.evaluation import Measurement
from keras_mpcnn.tasks.metrics import Metrics
from keras_mpcnn.tasks.thresholds import check_threshold
from keras_mpcnn.text.examples import Examples

_DEPTH = 10  # of the results that are measured


@dataclass(frozen=True)
class RankingJob(Job):
    """Learning to put each query's relevant candidates first."""

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        task, splits = request.labelled
        if not isinstance(task, Ranking):
            return None
        config = request.configure(task)
        # Where each text has a cost, a large group is sampled once, and not anew in each epoch.
        if config.training.groups_per_batch and front_end_for(config.model).caches_states:
            splits = replace(
                splits, train=_with_small_groups(splits.train, task, config.training.group_size)
            )
        return cls(task, splits)

    @property
    def allows_other_codes(self) -> bool:
        return True

    def shortlist_weights(
        self, front_end: FrontEnd, states: TokenStates | None, train: Examples, dev: Examples
    ) -> Weights:
        return (
            {} if front_end.trained.shortlist_weights else front_end.fitted_to_answers(train, dev)
        )

    def cosine_weight(self, front_end: FrontEnd) -> float:
        return front_end.ranker_cosine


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
    add_spans(hits, [query] * len(hits), scorer)
    add_rows(hits, candidates)
    return hits


def search(
    scorer: Scorer,
    queries: Sequence[str],
    index: Retriever,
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
    size = max(SHORTLIST * scorer.search_depth, top_k or len(index.texts))
    rows, scores = index.scored(scorer, queries, size)
    is_kept = (rows >= 0) & (scores >= (-np.inf if threshold is None else threshold))
    results = [
        best_hits(own_rows[kept], own_scores[kept], index.texts, top_k)
        for own_rows, own_scores, kept in zip(rows, scores, is_kept, strict=True)
    ]
    found = [hit for hits in results for hit in hits]
    add_spans(found, [q for q, hits in zip(queries, results, strict=True) for _ in hits], scorer)
    add_rows(found, index.table)
    return results


def measure_search(scorer: Scorer, pairs: Pairs) -> Measurement:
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

    ours, baseline = (
        Retriever.of(e, corpus) for e in (scorer.shortlist_embedder, scorer.baseline_embedder)
    )
    return Measurement(
        {"rows": len(pairs), "queries": len(queries), "corpus": len(corpus)},
        first_right_ranks(ours.scored(scorer, queries, SHORTLIST * scorer.search_depth)[0]),
        first_right_ranks(baseline.by_vectors(scorer.baseline_embedder.embed(queries), _DEPTH)),
        _summarize_ranks,
        extremes=np.array([np.inf, 1]),
    )


def _summarize_ranks(ranks: np.ndarray) -> Metrics:
    shares = {"top_1": ranks == 1, "top_10": ranks <= _DEPTH, "mrr": 1 / ranks}
    return {name: float(np.mean(values)) for name, values in shares.items()}


def sample_group(
    rows: np.ndarray, is_relevant: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """At most `size` of a group's rows. `is_relevant` has a value for every row of the data."""
    if len(rows) <= size:
        return rows
    rows = random.permutation(rows)
    relevant = is_relevant[rows]
    # Relevant rows are scarce, so they go first, but they leave room for the others.
    first = relevant & (np.cumsum(relevant) <= max(size // 2, size - np.sum(~relevant)))
    return np.r_[rows[first], rows[~relevant]][:size]


def _with_small_groups(train: Pairs, task: Ranking, size: int) -> Pairs:
    is_relevant, random = task.targets(train)[:, -1] > 0, np.random.default_rng(0)
    samples = [
        sample_group(rows, is_relevant, size, random) for rows in task.training_groups(train)
    ]
    if len(kept := np.sort(np.concatenate(samples))) < len(train):
        log.info(
            f"Training on at most {size} rows of each group, relevant ones first, "
            f"which leaves out {len(train) - len(kept):,} of {len(train):,} rows. To encode more, "
            f"pass {setting('group_size', 'N')}."
        )
    return train.take(kept.tolist())
