"""Fitting the vectors that a shortlist goes by, so that texts which match lie together.

A query should be nearer to its own answers than to the others, and an example nearer to the centre
of its own cluster. What is fitted is one matrix between a text's features and its vector: word
vectors, or a projection of an embedding. So the gradients are written out, and need no framework.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.text.examples import Examples

_ANSWER_STEPS, _ANSWER_STEP_LENGTH, _ANSWER_SHARPNESS = 20, 3.0, 20.0
_MAX_QUERIES, _MAX_OTHERS = 1000, 8000  # in one step
_CLUSTER_STEPS, _CLUSTER_SHARPNESS = 40, 10.0
_MAX_TEXTS, _MAX_PER_CLUSTER = 4000, 50  # in one step
_SHRINKAGE = 2.0


def fit_to_answers(table: np.ndarray, training: "AnswerPool", dev: "AnswerPool") -> np.ndarray:
    """The table after the step that is best on dev, which may be none."""
    random = np.random.default_rng(0)
    dev = dev.sample(random)
    best, best_rank = table, dev.reciprocal_rank(table)
    for _ in progress(range(_ANSWER_STEPS), desc="Fitting the shortlist", unit=" steps"):
        table = _stepped(table, training.sample(random).gradient(table), _ANSWER_STEP_LENGTH)
        if (rank := dev.reciprocal_rank(table)) > best_rank:
            best, best_rank = table, rank
    return best


def fit_to_clusters(
    table: np.ndarray, features: Any, clusters: np.ndarray, step: float, dropout: float = 0
) -> np.ndarray:
    """The table after steps whose length falls from `step` to zero. Clusters count from 0."""
    random = np.random.default_rng(0)
    steps = _CLUSTER_STEPS * min(1 + len(clusters) // _MAX_TEXTS, 10)
    for done in progress(range(steps), desc="Fitting the shortlist", unit=" steps"):
        rows = _batch(clusters, random)
        batch = features[rows]
        if dropout:
            batch.data *= random.random(batch.nnz) > dropout
        slope = cluster_gradient(batch, table, np.unique(clusters[rows], return_inverse=True)[1])
        table = _stepped(table, slope, step * (1 - done / steps))
    return table


@dataclass(frozen=True)
class AnswerPool:
    """Queries and candidates as sparse counts of tokens, and each query's relevant candidates."""

    queries: Any
    candidates: Any
    answers: list[np.ndarray]

    @classmethod
    def of(cls, examples: Examples, vocabulary_size: int, ids: np.ndarray) -> Self:
        pairs, relevant = examples.pairs, np.flatnonzero(examples.targets[:, -1]).tolist()
        candidates = {text: row for row, text in enumerate(pairs.text_b)}
        places = {text: place for place, text in enumerate(candidates)}
        queries = {pairs.text_a[row]: row for row in relevant}
        answers: dict[str, list[int]] = {query: [] for query in queries}
        for row in relevant:
            answers[pairs.text_a[row]].append(places[pairs.text_b[row]])
        a, b = (
            texts.take(np.array([*rows.values()], np.int64)).counts(vocabulary_size)[:, ids]
            for texts, rows in ((examples.a, queries), (examples.b, candidates))
        )
        return cls(a, b, [np.array(right) for right in answers.values()])

    def sample(self, random: np.random.Generator) -> Self:
        queries = random.permutation(len(self.answers))[:_MAX_QUERIES]
        answers = [self.answers[query] for query in queries]
        others = random.permutation(self.candidates.shape[0])[:_MAX_OTHERS]
        kept = np.unique(np.concatenate([*answers, others]))
        places = [np.searchsorted(kept, right) for right in answers]
        return type(self)(self.queries[queries], self.candidates[kept], places)

    def reciprocal_rank(self, table: np.ndarray) -> float:
        cosines = _unit_rows(self.queries @ table)[0] @ _unit_rows(self.candidates @ table)[0].T
        ranks = [
            np.sum(row >= row[right].max())
            for row, right in zip(cosines, self.answers, strict=True)
        ]
        return float(np.mean(np.reciprocal(ranks, dtype=float)))

    def gradient(self, table: np.ndarray) -> np.ndarray:
        """The gradient of the contrastive loss: a softmax over each query's cosines."""
        (a, length_a), (b, length_b) = (
            _unit_rows(self.queries @ table),
            _unit_rows(self.candidates @ table),
        )
        odds = np.exp(_ANSWER_SHARPNESS * (a @ b.T))
        slopes = odds / odds.sum(axis=1, keepdims=True)
        for row, right in enumerate(map(np.unique, self.answers)):
            slopes[row, right] -= odds[row, right] / odds[row, right].sum()
        from_a = _into_table(self.queries, a, length_a, slopes @ b)
        return _ANSWER_SHARPNESS * (
            from_a + _into_table(self.candidates, b, length_b, slopes.T @ a)
        )


def cluster_gradient(features: Any, table: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy of a softmax over each text's products with the centres."""
    (units, lengths), means = _unit_rows(features @ table), _means(clusters)
    centres = means @ units
    odds = np.exp(_CLUSTER_SHARPNESS * (units @ centres.T))
    slopes = odds / odds.sum(axis=1, keepdims=True)
    slopes[np.arange(len(clusters)), clusters] -= 1
    pull = slopes @ centres + means.T @ (slopes.T @ units)
    return _CLUSTER_SHARPNESS * _into_table(features, units, lengths, pull)


def whitening(vectors: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Shrink the directions in which the texts of one cluster differ, as LDA does."""
    residuals = vectors - (_means(clusters) @ vectors)[clusters]
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    scales = (variances / max(variances.mean(), 1e-12) + _SHRINKAGE) ** -0.5
    return ((axes * scales / scales.max()) @ axes.T).astype(np.float32)


def _batch(clusters: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some texts of each of some clusters. With few texts, all."""
    shuffled = random.permutation(clusters.max() + 1)[clusters]
    order = np.lexsort((random.random(len(clusters)), shuffled))
    places = np.arange(len(order)) - np.searchsorted(shuffled[order], shuffled[order])
    return order[places < max(_MAX_PER_CLUSTER, _MAX_TEXTS // (clusters.max() + 1))][:_MAX_TEXTS]


def _means(clusters: np.ndarray) -> Any:
    """A sparse [clusters, texts] that averages each cluster's rows."""
    from scipy.sparse import csr_array

    shares = 1 / np.bincount(clusters).astype(np.float32)[clusters]
    return csr_array((shares, (clusters, np.arange(len(clusters)))))


def _unit_rows(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    return sums / lengths, lengths


def _into_table(
    features: Any, units: np.ndarray, lengths: np.ndarray, pull: np.ndarray
) -> np.ndarray:
    """Take a gradient at the unit vectors back through `_unit_rows(features @ table)`."""
    return features.T @ ((pull - units * np.vecdot(pull, units)[:, None]) / lengths)


def _stepped(table: np.ndarray, gradient: np.ndarray, length: float) -> np.ndarray:
    return table - length * gradient / max(np.linalg.norm(gradient), 1e-12)
