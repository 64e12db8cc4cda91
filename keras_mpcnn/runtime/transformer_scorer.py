"""Scoring with a model that has a transformer: encode each distinct text once, then compare."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.runtime.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.runtime.token_states import Encode, TokenStates, encoded_batches
from keras_mpcnn.store.trained import PROJECTION, RARITY, VECTORS, TrainedModel
from keras_mpcnn.text.embedder import Embedder, StaticEmbedder
from keras_mpcnn.text.encoded import EncodedTexts

# All that follows the transformer: from stacked ids, states and embeddings to probabilities.
Compare = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class TransformerScorer(Scorer):
    """With `states`, it remembers texts from call to call, and otherwise within each call."""

    def __init__(
        self,
        trained: TrainedModel,
        encode: Encode,
        compare: Compare,
        states: TokenStates | None = None,
    ) -> None:
        self.trained, self.task = trained, trained.task
        self._encode, self._compare, self._states = encode, compare, states

    def for_one_job(self) -> "TransformerScorer":
        states = self._states or new_states(self.trained)
        return TransformerScorer(self.trained, self._encode, self._compare, states)

    @property
    def shortlist_embedder(self) -> Embedder:
        projection = self.trained.weights.get(PROJECTION)
        return TransformerEmbedder(self.trained, self._encode, self._states, projection)

    @property
    def baseline_embedder(self) -> Embedder:
        if not self.trained.baseline_weights:
            return TransformerEmbedder(self.trained, self._encode, self._states)
        return untrained_embedder(self.trained)

    def model_and_baseline(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        return Scorer.model_and_baseline(self.for_one_job(), pairs)

    def cached_pairs(self, a: EncodedTexts, b: EncodedTexts) -> "CachedPairs":
        return CachedPairs(a, b, self._states or new_states(self.trained), self._encode)

    def probabilities_of_ids(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        cached = self.cached_pairs(a, b)

        def run(rows: np.ndarray) -> np.ndarray:
            ids, states, embeddings = cached.batch(rows, rows)
            return self._compare(ids, states.astype(np.float32, copy=False), embeddings)

        lengths = np.maximum(a.lengths, b.lengths)
        return in_batches(run, lengths, TOKENS_PER_BATCH // 4, len(self.task.labels))


class CachedPairs:
    """Tokenized pairs with cached states, as batches for the layers after the transformer."""

    def __init__(
        self, a: EncodedTexts, b: EncodedTexts, states: TokenStates, encode: Encode
    ) -> None:
        self._texts, self._pairs, self._states = a.followed_by(b), len(a), states
        self._entries = states.add(self._texts, encode)

    def batch(
        self, rows_a: np.ndarray, rows_b: np.ndarray, width: int | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ids, states and embeddings of these first texts, above those of these second ones."""
        rows = np.r_[rows_a, rows_b + self._pairs]
        ids = self._texts.padded(rows, width)
        return ids, *self._states.read(self._entries[rows], ids.shape[1])


class TransformerEmbedder(Embedder):
    """The transformer's own embedding, times a `projection` if one was fitted for search."""

    def __init__(
        self,
        trained: TrainedModel,
        encode: Encode,
        states: TokenStates | None = None,
        projection: np.ndarray | None = None,
    ) -> None:
        self.tokenizer, self._trained = trained.tokenizer, trained
        self._encode, self._states, self._projection = encode, states, projection

    @property
    def digest(self) -> str:
        return self._trained.transformer_digest

    def embed_ids(self, texts: EncodedTexts) -> np.ndarray:
        if self._states:
            embeddings = self._states.embeddings(self._states.add(texts, self._encode))
        else:
            embeddings = np.empty((len(texts), self._trained.weights[VECTORS].shape[1]), np.float32)
            for rows, _, batch in encoded_batches(texts, self._encode):
                embeddings[rows] = batch
        if self._projection is not None:
            embeddings = embeddings @ self._projection
            embeddings /= np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)
        embeddings[texts.lengths == 0] = 0  # an empty text is near nothing
        return embeddings


def new_states(trained: TrainedModel, dtype: str = "float32") -> TokenStates:
    assert trained.transformer
    return TokenStates(trained.weights[VECTORS].shape[1], trained.transformer.added_tokens, dtype)


def untrained_embedder(trained: TrainedModel) -> Embedder:
    """The transformer as it was before any fine-tuning."""
    return unfitted_embedder(replace(trained, weights=trained.untrained_weights))


def unfitted_embedder(trained: TrainedModel, states: TokenStates | None = None) -> Embedder:
    """A model's own embedding, without what was fitted for search. It needs no Keras model."""
    if not (transformer := trained.transformer):
        return StaticEmbedder(trained.tokenizer, trained.weights[VECTORS], trained.weights[RARITY])

    @cache
    def encoder() -> Encode:
        from keras_mpcnn.runtime.transformer_graph import onnx_encoder  # onnx is slow to import

        return onnx_encoder(transformer, trained.weights)

    return TransformerEmbedder(trained, lambda ids: encoder()(ids), states)
