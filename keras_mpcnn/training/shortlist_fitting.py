"""Fitting the vectors that `search` shortlists by, for queries that don't look like their answers.

Each query should be nearer to its relevant candidates than to those of all other queries. The
embedder is linear up to its last step, so the gradient is written out and needs no framework.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.prepare import Examples
from keras_mpcnn.store.trained import Weights, fitted_word_vectors
from keras_mpcnn.text.embedder import StaticEmbedder

_STEPS, _STEP_LENGTH = 20, 3.0
_SHARPNESS = 20.0
_MAX_QUERIES, _MAX_OTHERS = 1000, 8000  # in one step


def fit_shortlist(embedder: StaticEmbedder, train: Examples, dev: Examples) -> Weights:
    """The changed rows of the vectors, from the step that is best on dev. It may be none."""
    ids = np.unique(np.r_[train.a.ids, train.b.ids, dev.a.ids, dev.b.ids])
    training, validation = (_Pool.of(examples, embedder, ids) for examples in (train, dev))
    if not training.answers:
        return {}
    random = np.random.default_rng(0)
    validation = validation.sample(random)
    weights = np.maximum(embedder.token_weights[ids, None], 1e-6)
    table = best = first = embedder.vectors[ids] * weights
    best_rank = validation.reciprocal_rank(table)
    for _ in progress(range(_STEPS), desc="Fitting the shortlist", unit=" steps"):
        gradient = training.sample(random).gradient(table)
        table = table - _STEP_LENGTH * gradient / np.maximum(np.linalg.norm(gradient), 1e-12)
        if (rank := validation.reciprocal_rank(table)) > best_rank:
            best, best_rank = table, rank
    return changed_rows(ids, first / weights, best / weights, len(embedder.vectors))


def changed_rows(ids: np.ndarray, before: np.ndarray, after: np.ndarray, size: int) -> Weights:
    """The `shortlist_weights` of a static model, rounded so that they take half the space."""
    if not (changed := (before != after).any(axis=1)).any():
        return {}
    return fitted_word_vectors(ids[changed], after[changed].astype(np.float16).astype("f"), size)


@dataclass(frozen=True)
class _Pool:
    """Queries and candidates as sparse counts of tokens, and each query's relevant candidates."""

    queries: Any
    candidates: Any
    answers: list[np.ndarray]

    @classmethod
    def of(cls, examples: Examples, embedder: StaticEmbedder, ids: np.ndarray) -> Self:
        pairs, relevant = examples.pairs, np.flatnonzero(examples.targets[:, -1]).tolist()
        candidates = {text: row for row, text in enumerate(pairs.text_b)}
        places = {text: place for place, text in enumerate(candidates)}
        queries = {pairs.text_a[row]: row for row in relevant}
        answers: dict[str, list[int]] = {query: [] for query in queries}
        for row in relevant:
            answers[pairs.text_a[row]].append(places[pairs.text_b[row]])
        a, b = (
            texts.take(np.array([*rows.values()], np.int64)).counts(len(embedder.vectors))[:, ids]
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
        cosines = unit_rows(self.queries @ table)[0] @ unit_rows(self.candidates @ table)[0].T
        ranks = [
            np.sum(row >= row[right].max())
            for row, right in zip(cosines, self.answers, strict=True)
        ]
        return float(np.mean(np.reciprocal(ranks, dtype=float)))

    def gradient(self, table: np.ndarray) -> np.ndarray:
        """The gradient of the contrastive loss: a softmax over each query's cosines."""
        (a, length_a), (b, length_b) = (
            unit_rows(self.queries @ table),
            unit_rows(self.candidates @ table),
        )
        odds = np.exp(_SHARPNESS * (a @ b.T))
        slopes = odds / odds.sum(axis=1, keepdims=True)
        for row, right in enumerate(map(np.unique, self.answers)):
            slopes[row, right] -= odds[row, right] / odds[row, right].sum()
        sides = (
            (self.queries, a, length_a, slopes @ b),
            (self.candidates, b, length_b, slopes.T @ a),
        )
        from_a, from_b = (
            counts.T @ ((pull - unit * np.sum(pull * unit, axis=1, keepdims=True)) / length)
            for counts, unit, length, pull in sides
        )
        return _SHARPNESS * (from_a + from_b)


def unit_rows(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-6)
    return sums / lengths, lengths
