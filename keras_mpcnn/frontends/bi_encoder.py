"""The accurate model's front end: a transformer that reads each text alone, and only once."""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from keras_mpcnn._utils.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config
from keras_mpcnn.data.cells import folded
from keras_mpcnn.frontends.bert import read_sentence_encoder
from keras_mpcnn.frontends.front_end import (
    FRONT_END_NODES,
    PACE_OF_A_REFIT,
    Embedding,
    Pretrained,
    Reading,
    ReadingNodes,
    Tensor,
    Tokens,
)
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.frontends.transformer import Encode, WithTransformer, encoder_batches
from keras_mpcnn.retrieval.fitting import fit_to_clusters, whitening
from keras_mpcnn.runtime.scorer import CachedInputs, Engine, Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import PROJECTION, VECTORS, Layer, Weights
from keras_mpcnn.tasks import Similarity
from keras_mpcnn.tasks.thresholds import MOSTLY_EQUIVALENT
from keras_mpcnn.text.embedder import Embedder, embedder_digest
from keras_mpcnn.text.encoded import EncodedTexts

if TYPE_CHECKING:
    from keras_mpcnn._utils.onnx_builder import GraphBuilder

_CLUSTER_STEP = 0.4
_ENOUGH_TEXTS = 100
# A handful of texts may all be duplicates, so these make up the number.
_UNRELATED = (
    "The harbour froze over in January",
    "Whisk three eggs into the flour",
    "Our goalkeeper was sent off",
    "Interest rates rose again",
    "How far away is the nearest star?",
    "She restores old violins",
)


class BiEncoder(WithTransformer):
    baseline_description = "the cosine of the untrained transformer's embeddings"
    weakness = """\
Its transformer finds texts on one topic alike. Expect mistakes on texts that differ only in a
  negation or in who does what, unless the training data had such pairs."""
    start_layer = Layer.COSINE_OUTPUT
    pairs_per_bucket = 256  # a text that recurs within one is encoded once

    @classmethod
    def read(cls, source: str, texts: Iterable[str], config: Config) -> Pretrained:
        return read_sentence_encoder(source, config)

    def without_training(self, texts: Sequence[str]) -> TrainedModel:
        log.info(
            "There are no labels, so nothing is trained: the score is the transformer's cosine."
        )
        task = Similarity((-1, 1), cosine_threshold(self.unfitted_embedder(), texts))
        return replace(self.trained, task=task, is_untrained=True, baseline_fit=[1.0, 0.0])

    @property
    def embedding_size(self) -> int:
        return self.dimensions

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

    def cached(
        self, cache: TokenStates, texts: EncodedTexts, encode: Encode, longest: float = np.inf
    ) -> np.ndarray:
        """Each text's entry in the cache. One above `longest` has only its embedding there."""
        is_long = (texts.lengths > longest).tolist()

        def encode_rows(new: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
            for batch in encoder_batches(texts.lengths[new], "texts"):
                rows = new[batch]
                for row, states, embedding in zip(rows, *encode(texts.padded(rows)), strict=True):
                    kept = 0 if is_long[row] else self.shape.frame.framed_length(texts.lengths[row])
                    yield row, states[:kept], embedding

        keys = [texts[row].tobytes() + b"-" * is_long[row] for row in range(len(texts))]
        return cache.add(keys, encode_rows)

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

        frame = self.shape.frame
        return layers.FrameTexts(**vars(frame), name="frame")(ids), len(frame.start_ids)

    def reading(self, words: Tokens, embedding: Embedding) -> Reading:
        from keras_mpcnn import layers

        states, embeddings = self._encoded(words)
        contextual = layers.ContextualTokens(name="contextual")(words, states)
        cosine = layers.AdaptedCosine(name=Layer.COSINE.value)(embeddings)
        fitted = layers.EmbeddingCosine(self.trained.has_fitted_cosine, name=Layer.SHORTLIST.value)
        return Reading(contextual, fitted(embeddings), words, cosine)

    def encoder_nodes(self, op: "GraphBuilder", ids: str, table: str | np.ndarray) -> list[str]:
        from keras_mpcnn.frontends.bert_graph import add_text_encoder

        return add_text_encoder(op, self.shape, self.trained.weights, ids, table)[:2]

    def add_states(self, op: "GraphBuilder") -> str:
        """Each distinct text is encoded once, unless the graph is plain."""
        from keras_mpcnn.frontends.bert_graph import INT32, INT64, add_text_encoder

        ids, text_of_row = "ids", ""
        if not op.is_plain:
            distinct = op("Unique", op("Cast", ids, to=INT64), axis=0, sorted=0)
            op.nodes[-1].output.extend(["", text_of_row := f"{distinct}/text_of_row"])
            ids = op("Cast", distinct, to=INT32)
        encoded = add_text_encoder(op, self.shape, self.trained.weights, ids, "vectors")
        for name, value in zip([*self.state_shapes, "framed_ids"], encoded, strict=True):
            if text_of_row:
                op("Gather", value, text_of_row, name=name)
            else:
                op("Identity", value, name=name)
        return "framed_ids"

    def reading_nodes(self, op: "GraphBuilder") -> ReadingNodes:
        def cosine(stacked: str) -> str:
            return op("ReduceSum", op("Mul", *op.split(op("LpNormalization", stacked), 2)), [1])

        with op.named(FRONT_END_NODES):
            ids = self.add_states(op)
        weights, frame, fitted = self.trained.weights, self.shape.frame, "embeddings"
        if self.trained.has_fitted_cosine:
            fitted = op("MatMul", "embeddings", weights[PROJECTION])
        return ReadingNodes(
            ids,
            score=cosine(op("Gemm", "embeddings", weights[Layer.COSINE / "kernel"], "embeddings")),
            shortlist_cosine=cosine(fitted),
            leading_tokens=len(frame.start_ids),
            added_tokens=frame.framed_length(0),
        )

    def add_embedding(self, op: "GraphBuilder") -> str:
        from keras_mpcnn.frontends.bert_graph import FLOAT

        weights, limit = self.trained.weights, self.trained.config.model.max_tokens
        ids = op("Slice", "ids", [0], [limit], [1])
        _, embeddings = self.encoder_nodes(op, ids, weights[VECTORS])
        if PROJECTION in weights:
            embeddings = op("MatMul", embeddings, weights[PROJECTION])
        has_text = op("Cast", op("Min", op("Slice", ids, [0], [1], [1]), np.int32(1)), to=FLOAT)
        return op("Mul", embeddings, has_text)

    def _encoded(self, words: Tokens) -> list[Tensor]:
        """Each token's state, and each text's embedding."""
        from keras.layers import Identity

        from keras_mpcnn import layers

        states = self._states(words)
        pool = layers.TextEmbedding(self.shape.pooling, self.shape.positions, name="pool")
        return Identity(name="encoded")([states, pool(states, words["ids"])])


class BareEncoder(BiEncoder):
    """A model that was trained on nothing. It has no MP-CNN, and scores by the cosine."""

    untrained_score = "the cosine of the transformer's embeddings"
    lowest_meaningful_score = 0.0

    def own_probabilities(self, words: Tokens, embedding: Embedding, totals: Tensor) -> Tensor:
        from keras_mpcnn import layers

        given = [self._encoded(words)[1], *([] if totals is None else [totals])]
        return layers.CosineAsProbabilities(name="probabilities")(*given)


def cosine_threshold(embedder: Embedder, texts: Sequence[str]) -> float:
    """Most of the way from the cosine of unrelated texts up to 1.

    Unrelated texts score near 0 with one transformer and near 0.8 with another, so that end of the
    scale is measured: it is the lower quartile of the cosines among the user's own texts.
    """
    distinct = sorted({folded(text): text for text in texts if text.strip()}.values())
    sample = random.Random(0).sample(distinct, min(len(distinct), _ENOUGH_TEXTS))
    vectors = embedder.embed([*sample, *_UNRELATED[len(sample) :]])
    unrelated = float(np.quantile((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)], 0.25))
    threshold = round(unrelated + MOSTLY_EQUIVALENT * (1 - unrelated), 3)
    log.info(f"Unrelated texts score about {unrelated:.2f}, so the threshold is {threshold:g}.")
    return threshold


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
        front_end = self._front_end
        texts, cache = a.followed_by(b), self._states or front_end.new_states()
        entries = front_end.cached(cache, texts, self._engine.encode or front_end.encode)

        def batch(
            rows_a: np.ndarray, rows_b: np.ndarray, width: int | None
        ) -> tuple[np.ndarray, ...]:
            rows = np.r_[rows_a, rows_b + len(a)]
            ids = texts.padded(rows, width)
            return ids, *cache.read(entries[rows], front_end.shape.frame.framed_width(ids.shape[1]))

        return batch

    def run_network(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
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
        front_end, config = self._front_end, self._front_end.trained.config.model
        encode = (self._engine and self._engine.encode) or front_end.encode
        texts = replace(texts, lengths=np.minimum(texts.lengths, config.max_tokens))
        # States are kept only for a job's cache, and only if the network will read the text whole.
        cache = self._states or front_end.new_states()
        longest = (config.window or np.inf) if self._states else -1
        embeddings = cache.read(front_end.cached(cache, texts, encode, longest), 0)[1]
        if self._projection is not None:
            embeddings = embeddings @ self._projection
            embeddings /= np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)
        embeddings[texts.lengths == 0] = 0  # an empty text is near nothing
        return embeddings
