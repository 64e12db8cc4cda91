"""Fitting the shortlist's vectors to labelled examples, so that texts of one intent lie together.

Each text should be nearer to the centre of its own cluster than to the others. A static model
learns this in its word vectors, and a transformer in a projection of its embedding. Either is one
matrix between a text's features and its vector, so the gradient is written out.
"""

from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.data import Texts
from keras_mpcnn.runtime.token_states import TokenStates
from keras_mpcnn.runtime.transformer_scorer import unfitted_embedder
from keras_mpcnn.store.trained import PROJECTION, VECTORS, TrainedModel, Weights
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.training.shortlist_fitting import changed_rows, unit_rows

_STEPS, _SHARPNESS = 40, 10.0
_MAX_TEXTS, _MAX_PER_CLUSTER = 4000, 50  # in one step
_WORD_STEP, _WORD_DROPOUT = 3.4, 0.2  # the step is in lengths of a mean word vector
_PROJECTION_STEP, _SHRINKAGE = 0.4, 2.0
_PACE_OF_A_REFIT = 0.2  # at the full pace, new intents would push the earlier ones aside


def fit_to_clusters(model: TrainedModel, states: TokenStates | None, examples: Texts) -> Weights:
    """New `shortlist_weights` for a model. If it has some, the fit goes on from those."""
    clusters = np.unique(np.array(examples.clusters), return_inverse=True)[1]
    pace = _PACE_OF_A_REFIT if model.shortlist_weights else 1
    if model.transformer:
        vectors = unfitted_embedder(model, states).embed(examples.texts)
        start = model.weights.get(PROJECTION)
        start = _whitening(vectors, clusters) if start is None else start
        return {PROJECTION: _descend(vectors, start, clusters, pace * _PROJECTION_STEP, dropout=0)}

    embedder = model.static_shortlist
    counts = EncodedTexts.of(examples.texts, embedder.tokenizer).counts(len(embedder.vectors))
    ids = np.unique(counts.indices).astype(np.int64)
    weights = np.maximum(embedder.token_weights[ids, None], 1e-6)
    start = embedder.vectors[ids] * weights
    step = pace * _WORD_STEP * float(np.linalg.norm(start, axis=1).mean())
    fitted = embedder.vectors.copy()
    fitted[ids] = _descend(counts[:, ids], start, clusters, step, _WORD_DROPOUT) / weights
    return changed_rows(np.arange(len(fitted)), model.weights[VECTORS], fitted, len(fitted))


def _whitening(vectors: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Shrink the directions in which the texts of one cluster differ, as LDA does."""
    residuals = vectors - (_means(clusters) @ vectors)[clusters]
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    scales = (variances / max(variances.mean(), 1e-12) + _SHRINKAGE) ** -0.5
    return ((axes * scales / scales.max()) @ axes.T).astype(np.float32)


def _descend(
    features: Any, table: np.ndarray, clusters: np.ndarray, step: float, dropout: float
) -> np.ndarray:
    """Normalized gradient steps, whose length falls to zero."""
    random, steps = np.random.default_rng(0), _STEPS * min(1 + len(clusters) // _MAX_TEXTS, 10)
    for done in progress(range(steps), desc="Fitting the shortlist", unit=" steps"):
        rows = _batch(clusters, random)
        batch = features[rows]
        if dropout:
            batch.data *= random.random(batch.nnz) > dropout
        slope = gradient(batch, table, np.unique(clusters[rows], return_inverse=True)[1])
        table = table - step * (1 - done / steps) * slope / max(np.linalg.norm(slope), 1e-12)
    return table


def _batch(clusters: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Some texts of each of some clusters. With few texts, all."""
    shuffled = random.permutation(clusters.max() + 1)[clusters]
    order = np.lexsort((random.random(len(clusters)), shuffled))
    places = np.arange(len(order)) - np.searchsorted(shuffled[order], shuffled[order])
    return order[places < max(_MAX_PER_CLUSTER, _MAX_TEXTS // (clusters.max() + 1))][:_MAX_TEXTS]


def gradient(features: Any, table: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """The gradient of the cross-entropy of a softmax over each text's products with the centres."""
    (units, lengths), means = unit_rows(features @ table), _means(clusters)
    centres = means @ units
    odds = np.exp(_SHARPNESS * (units @ centres.T))
    slopes = odds / odds.sum(axis=1, keepdims=True)
    slopes[np.arange(len(clusters)), clusters] -= 1
    pull = slopes @ centres + means.T @ (slopes.T @ units)
    return _SHARPNESS * (features.T @ ((pull - units * np.vecdot(pull, units)[:, None]) / lengths))


def _means(clusters: np.ndarray) -> Any:
    """A sparse [clusters, texts] that averages each cluster's rows."""
    from scipy.sparse import csr_array

    shares = 1 / np.bincount(clusters).astype(np.float32)[clusters]
    return csr_array((shares, (clusters, np.arange(len(clusters)))))
