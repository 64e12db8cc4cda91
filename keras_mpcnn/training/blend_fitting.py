"""Fitting the score of `search` and `link` to dev, by searching a corpus as those commands do.

The weights are those that best put a right candidate first. The offset then moves the best cut for
a query's best match onto the model's threshold, so that users deal with one threshold only.
"""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.blend import Blend, features, logit
from keras_mpcnn.search.index import build_index
from keras_mpcnn.search.shortlist import SHORTLIST, shortlist
from keras_mpcnn.tasks import Binary
from keras_mpcnn.tasks.thresholds import match_threshold

TURNED_AWAY = 0.05  # the share of on-topic texts that routing gives up, to refuse off-topic ones

_FEWEST_QUERIES, _MAX_QUERIES, _MAX_CORPUS = 40, 1000, 10_000
_CLEAR_GAIN = 4.0  # in log-likelihood. Two useless weights gain this much once in 50 times
# A normal prior on the three weights, which decides them where dev says little.
_PAIRS_PRIOR, _ROUTING_PRIOR = np.array([1.0, 5.0, 5.0]), np.array([0.3, 15.0, 3.0])
_PRIOR_SPREAD = np.array([0.5, 5.0, 5.0])
_LOWEST_WEIGHTS = (0.05, 0.0, 0.0)


def fit_blend(scorer: Scorer, train: Pairs, dev: Pairs) -> Blend | None:
    """None if dev is too small, or if a model that needs no cosines gains little from them."""
    task = scorer.task
    if not isinstance(task, Binary):
        return None
    learnt, labels = (
        dict(zip(zip(pairs.text_a, pairs.text_b, strict=True), task.classes(pairs), strict=True))
        for pairs in (train, dev)
    )
    labels = {pair: label for pair, label in labels.items() if pair not in learnt}
    queries = list(dict.fromkeys(a for a, _ in labels))
    queries = [queries[row] for row in _sample(len(queries))]
    answerable, asked = {a for (a, _), label in labels.items() if label}, set(queries)
    if len(answerable & asked) < _FEWEST_QUERIES:
        return None
    own = dict.fromkeys(b for a, b in labels if a in asked)
    corpus = list(own | dict.fromkeys([*dev.text_b, *train.text_b]))[: max(_MAX_CORPUS, len(own))]
    rows, values = _candidates(scorer, queries, corpus)

    # An unlabelled pair is taken to be wrong only where the query's answer is known to be another.
    answered = answerable | {a for (a, _), label in learnt.items() if label}

    def verdict(query: str, row: int) -> float:
        if row < 0 or (query, corpus[row]) in learnt:
            return np.nan
        is_wrong = query in answered and query != corpus[row]
        return labels.get((query, corpus[row]), 0 if is_wrong else np.nan)

    verdicts = np.array(
        [[verdict(q, row) for row in its] for q, its in zip(queries, rows.tolist(), strict=True)]
    )
    weights, loss = _best_weights(values, verdicts, _PAIRS_PRIOR)
    is_optional = Blend.of(scorer.trained) == Blend()
    if is_optional and _best_weights(values * [1, 0, 0], verdicts, _PAIRS_PRIOR)[1] < (
        loss + _CLEAR_GAIN
    ):
        return None

    sums = np.where(rows < 0, -np.inf, values @ weights)
    is_right = verdicts[np.arange(len(queries)), sums.argmax(axis=1)]
    if not (is_judged := ~np.isnan(is_right)).any():
        return None
    answers = sum(query in answerable for query in np.array(queries, object)[is_judged])
    return _blend(
        scorer, weights, _best_cut(sums.max(axis=1)[is_judged], is_right[is_judged], answers)
    )


def fit_routing_blend(scorer: Scorer, examples: Texts, dev: Texts) -> Blend | None:
    """Every dev text has a right example, so the cut is one that nearly all of them reach."""
    if not isinstance(scorer.task, Binary):
        return None
    sample = _sample(len(dev))
    rows, values = _candidates(scorer, [dev.texts[row] for row in sample], examples.texts)
    is_right = np.array(examples.clusters)[rows] == np.array(dev.clusters)[sample, None]
    weights, _ = _best_weights(values, np.where(rows < 0, np.nan, is_right), _ROUTING_PRIOR)
    best = np.where(rows < 0, -np.inf, values @ weights).max(axis=1)
    return _blend(scorer, weights, np.quantile(best, TURNED_AWAY, method="weibull"))


def _sample(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:_MAX_QUERIES]


def _candidates(
    scorer: Scorer, queries: Sequence[str], corpus: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each query's shortlist, and their `features`."""
    embedder = scorer.shortlist_embedder
    index = build_index(embedder, Texts(corpus))
    found = shortlist(queries, embedder.embed(queries), index, SHORTLIST, ngram_share=0.5)
    scores = found.model_scores(scorer, queries, corpus)
    return found.rows, features(scores, found.cosines, found.ngrams)


def _best_weights(
    values: np.ndarray, verdicts: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, float]:
    """The weights under which a softmax over each shortlist gives most to the right candidates.

    A verdict is 1, 0, or NaN for a candidate that is left out. It also returns the loss.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    has_right = (verdicts == 1).any(axis=1)
    values, verdicts = values[has_right], verdicts[has_right]

    def loss(weights: np.ndarray) -> float:
        sums = values @ weights
        judged, right = (np.where(kept, sums, -np.inf) for kept in (verdicts >= 0, verdicts == 1))
        return float(np.sum(logsumexp(judged, axis=1) - logsumexp(right, axis=1)))

    weights = minimize(
        lambda weights: loss(weights) + np.sum(((weights - prior) / _PRIOR_SPREAD) ** 2) / 2,
        prior,
        bounds=[(lowest, None) for lowest in _LOWEST_WEIGHTS],
    ).x
    return weights, loss(weights)


def _best_cut(sums: np.ndarray, is_right: np.ndarray, answers: int) -> float:
    """The cut with the highest F1, where `answers` queries could have been given a right match."""
    order = np.argsort(-sums)
    best = np.argmax(np.cumsum(is_right[order]) / (np.arange(1, len(sums) + 1) + answers))
    return float(np.r_[sums[order], sums.min() - 1][best : best + 2].mean())


def _blend(scorer: Scorer, weights: np.ndarray, cut: float) -> Blend:
    offset = logit(match_threshold(scorer.task)) - cut
    return Blend(*np.round([*weights, offset], 4).tolist())
