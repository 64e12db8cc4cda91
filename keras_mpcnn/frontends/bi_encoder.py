"""The accurate model's front end: a transformer that reads each text alone, and only once."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.frontends.bert import INPUT_LAYER, Transformer, block_name, read_sentence_encoder
from keras_mpcnn.frontends.front_end import (
    FRONT_END_NODES,
    PACE_OF_A_REFIT,
    FrontEnd,
    Pretrained,
    Reading,
    Tensor,
    Tokens,
)
from keras_mpcnn.frontends.states import Encode, TokenStates, encoded_batches
from keras_mpcnn.retrieval.fitting import fit_to_clusters, whitening
from keras_mpcnn.runtime.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn.runtime.scorer import CachedInputs, Engine, Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import PROJECTION, VECTORS, Layer, Weights
from keras_mpcnn.text.embedder import Embedder, embedder_digest
from keras_mpcnn.text.encoded import EncodedTexts

if TYPE_CHECKING:
    from keras_mpcnn._utils.onnx_builder import GraphBuilder

_CLUSTER_STEP = 0.4


class BiEncoder(FrontEnd):
    baseline_description = "the cosine of the untrained transformer's embeddings"
    weakness = """\
Its transformer finds texts on one topic alike. Expect mistakes on texts that differ only in a
  negation or in who does what, unless the training data had such pairs."""
    explanation_note = (
        "These are the vectors that go into the transformer, before it reads the words in context. "
        "Tokens that it doesn't know, such as most emoji, all have the same one."
    )
    needs_labels = False
    caches_states = True
    pretrained_rate = 0.02  # a transformer forgets its pretraining at the head's rate
    start_layer = Layer.COSINE_OUTPUT

    def __init__(self, trained: TrainedModel) -> None:
        super().__init__(trained)
        self.shape = Transformer(**trained.transformer or {})
        self.dimensions = trained.weights[VECTORS].shape[1]

    @classmethod
    def read(cls, source: str, texts: Iterable[str], config: Config) -> Pretrained:
        return read_sentence_encoder(source, config)

    def without_training(self) -> TrainedModel:
        return replace(self.trained, is_untrained=True, baseline_fit=[1.0, 0.0])

    @cached_property
    def encode(self) -> Encode:
        """The stored transformer, in onnxruntime."""
        from keras_mpcnn.frontends.bert_graph import onnx_encoder  # onnx is slow to import

        return onnx_encoder(self.shape, self.trained.weights)

    @cached_property
    def digest(self) -> str:
        """A fingerprint of all that the shortlist's vectors depend on."""
        weights, used = self.trained.weights, (VECTORS, Layer.TRANSFORMER, PROJECTION)
        shape = np.frombuffer(
            json.dumps(self.trained.transformer, sort_keys=True).encode(), np.uint8
        )
        arrays = [weights[name] for name in sorted(weights) if name.startswith(used)]
        return embedder_digest(self.trained.tokenizer, [shape, *arrays])

    def unfitted_embedder(self, states: TokenStates | None = None) -> Embedder:
        return _Embedder(self, None, states)

    def scorer(self, engine: Engine, states: TokenStates | None = None) -> Scorer:
        return _Scorer(self, engine, states)

    def new_states(self, dtype: str = "float32") -> TokenStates:
        return TokenStates(self.dimensions, self.shape.added_tokens, dtype)

    def fitted_to_clusters(
        self, texts: list[str], clusters: np.ndarray, states: TokenStates | None
    ) -> Weights:
        vectors, step = self.unfitted_embedder(states).embed(texts), _CLUSTER_STEP
        if PROJECTION in self.trained.weights:
            start, step = self.trained.weights[PROJECTION], PACE_OF_A_REFIT * step
        else:
            start = whitening(vectors, clusters)
        return {PROJECTION: fit_to_clusters(start, vectors, clusters, step)}

    def framed(self, ids: Tensor) -> tuple[Tensor, int]:
        from keras_mpcnn import layers

        start, end = self.shape.start_ids, self.shape.end_id
        return layers.FrameTexts(start, end, name="frame")(ids), len(start)

    def reading(self, words: Tokens) -> Reading:
        from keras_mpcnn import layers

        states, embeddings = self._encoded(words)
        contextual = layers.ContextualTokens(name="contextual")(words, states)
        cosine = layers.AdaptedCosine(name=Layer.COSINE.value)(embeddings)
        fitted = layers.EmbeddingCosine(self.trained.has_fitted_cosine, name=Layer.SHORTLIST.value)
        return Reading(contextual, fitted(embeddings), words, cosine)

    @property
    def state_shapes(self) -> dict[str, tuple[int | None, ...]]:
        return {"states": (None, None, self.dimensions), "embeddings": (None, self.dimensions)}

    def add_states(self, op: "GraphBuilder") -> None:
        """Each distinct text is encoded once."""
        from keras_mpcnn.frontends.bert_graph import INT64, add_transformer

        distinct = op("Unique", op("Cast", "ids", to=INT64), axis=0, sorted=0)
        op.nodes[-1].output.extend(["", text_of_row := f"{FRONT_END_NODES}/text_of_row"])
        encoded = add_transformer(op, self.shape, self.trained.weights, distinct, "vectors")
        for name, value in zip(self.state_shapes, encoded, strict=True):
            op("Gather", value, text_of_row, name=name)

    def add_embedding(self, op: "GraphBuilder") -> str:
        from keras_mpcnn.frontends.bert_graph import FLOAT, INT64, add_transformer

        ids, weights = op("Cast", "ids", to=INT64), self.trained.weights
        _, embeddings = add_transformer(op, self.shape, weights, ids, weights[VECTORS])
        if PROJECTION in weights:
            embeddings = op("MatMul", embeddings, weights[PROJECTION])
        has_text = op("Cast", op("Min", op("Slice", ids, [0], [1], [1]), 1), to=FLOAT)
        return op("Mul", embeddings, has_text)

    def _encoded(self, words: Tokens) -> tuple[Tensor, Tensor]:
        """The transformer's layers: each token's state, and each text's embedding."""
        from keras.layers import Identity

        from keras_mpcnn import layers

        shape, ids = self.shape, words["ids"]
        shared: dict[str, Any] = {
            "epsilon": shape.epsilon,
            "trainable": self.trained.config.model.train_vectors,
        }
        states = layers.TransformerInput(shape.positions, name=INPUT_LAYER, **shared)(words)
        for index in range(shape.layers):
            block = layers.TransformerBlock(
                shape.heads, shape.intermediate_units, name=block_name(index), **shared
            )
            states = block(states, ids)
        embeddings = layers.TextEmbedding(shape.pooling, name="text_embeddings")(states, ids)
        return Identity(name="states")(states), embeddings


class BareEncoder(BiEncoder):
    """A model that was trained on nothing. It has no MP-CNN, and scores by the cosine."""

    lowest_meaningful_score = 0.0

    def own_probabilities(self, words: Tokens, spelling_totals: Tensor | None) -> Tensor:
        from keras_mpcnn import layers

        given = [self._encoded(words)[1], *([] if spelling_totals is None else [spelling_totals])]
        return layers.CosineAsProbabilities(name="probabilities")(*given)


class _Scorer(Scorer):
    """With `states`, it remembers texts from call to call, and otherwise within each call."""

    def __init__(self, front_end: BiEncoder, engine: Engine, states: TokenStates | None) -> None:
        super().__init__(front_end.trained)
        self._front_end, self._engine, self._states = front_end, engine, states

    def for_one_job(self) -> Scorer:
        return _Scorer(self._front_end, self._engine, self._states or self._front_end.new_states())

    @property
    def shortlist_embedder(self) -> Embedder:
        projection = self.trained.weights.get(PROJECTION)
        return _Embedder(self._front_end, self._engine, self._states, projection)

    @property
    def baseline_embedder(self) -> Embedder:
        if not self.trained.baseline_weights:
            return _Embedder(self._front_end, self._engine, self._states)
        return BiEncoder(
            self.trained.with_weights(self.trained.baseline_weights)
        ).unfitted_embedder()

    def cached_inputs(self, a: EncodedTexts, b: EncodedTexts) -> CachedInputs:
        """A batch has the ids, states and embeddings of first texts, above those of second ones."""
        texts, cache = a.followed_by(b), self._states or self._front_end.new_states()
        entries = cache.add(texts, self._engine.encode or self._front_end.encode)

        def batch(
            rows_a: np.ndarray, rows_b: np.ndarray, width: int | None
        ) -> tuple[np.ndarray, ...]:
            rows = np.r_[rows_a, rows_b + len(a)]
            ids = texts.padded(rows, width)
            return ids, *cache.read(entries[rows], ids.shape[1])

        return batch

    def probabilities_of_ids(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        batch = self.cached_inputs(a, b)

        def run(rows: np.ndarray) -> np.ndarray:
            ids, states, embeddings = batch(rows, rows, None)
            states = states.astype(np.float32, copy=False)
            return self._engine.compare({"ids": ids, "states": states, "embeddings": embeddings})

        lengths = np.maximum(a.lengths, b.lengths)
        return in_batches(run, lengths, TOKENS_PER_BATCH // 4, len(self.task.labels))


class _Embedder(Embedder):
    """The transformer's own embedding, times a `projection` if one was fitted for search."""

    def __init__(
        self,
        front_end: BiEncoder,
        engine: Engine | None,
        states: TokenStates | None,
        projection: np.ndarray | None = None,
    ) -> None:
        self.tokenizer, self._front_end = front_end.trained.tokenizer, front_end
        self._engine, self._states, self._projection = engine, states, projection

    @property
    def digest(self) -> str:
        return self._front_end.digest

    def embed_ids(self, texts: EncodedTexts) -> np.ndarray:
        encode = (self._engine and self._engine.encode) or self._front_end.encode
        if self._states:
            embeddings = self._states.embeddings(self._states.add(texts, encode))
        else:
            embeddings = np.empty((len(texts), self._front_end.dimensions), np.float32)
            for rows, _, batch in encoded_batches(texts, encode):
                embeddings[rows] = batch
        if self._projection is not None:
            embeddings = embeddings @ self._projection
            embeddings /= np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)
        embeddings[texts.lengths == 0] = 0  # an empty text is near nothing
        return embeddings
