"""The reranker's front end: a transformer that reads the two texts of a pair as one sequence.

It has no embedding of a single text, so its shortlist goes by its word vectors.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from keras_mpcnn._utils.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.config import Config
from keras_mpcnn.frontends.bert import PAIR_LAYER, SECOND_SEGMENT, read_cross_encoder
from keras_mpcnn.frontends.front_end import (
    FRONT_END_NODES,
    Embedding,
    Pretrained,
    Reading,
    ReadingNodes,
    Tensor,
    Tokens,
)
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.frontends.transformer import Encode, WithTransformer, encoder_batches
from keras_mpcnn.frontends.word_vectors import WordShortlist
from keras_mpcnn.presets import Options, configure
from keras_mpcnn.runtime.scorer import CachedInputs, Engine, Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import SENTENCE_MARKS, Layer
from keras_mpcnn.tasks import Multiclass, Ranking, Task
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.excerpts import sentence_marks

if TYPE_CHECKING:
    from keras_mpcnn._utils.onnx_builder import GraphBuilder

_LOGIT_SCALE = 0.1  # brings the hub model's logits to the size of the other features
_PAIRS_AT_A_TIME = 1024  # whose states are held while they are scored


class CrossEncoder(WithTransformer, WordShortlist):
    default_source = "cross-encoder/ms-marco-MiniLM-L6-v2"
    multilingual_source = None
    baseline_description = "the score of the cross-encoder as it was published"
    weakness = """\
Its cross-encoder keeps the leanings of its own training. One for search takes a text on the query's
  topic for relevant, even if that does not answer it, unless the training data had such pairs."""
    start_layer = Layer.COSINE_OUTPUT
    fewest_candidates = 2  # whoever chooses the reranker most likely means to rank

    @classmethod
    def read(cls, source: str, texts: Iterable[str], config: Config) -> Pretrained:
        return read_cross_encoder(source, config)

    def better_preset(self) -> tuple[str, str] | None:
        if isinstance(self.trained.task, Ranking) or self.trained.vectors != self.default_source:
            return None
        return (
            "accurate",
            "This cross-encoder was made for ranking, and other tasks suit a sentence encoder",
        )

    def without_training(self, texts: Sequence[str]) -> TrainedModel:
        log.info("There are no labels, so nothing is trained: the score is the cross-encoder's.")
        return self.as_published()

    @property
    def options_as_published(self) -> Options:
        window = self.shape.frame.room if len(self.shape.classes) <= 2 else 0
        return {"symmetric": False, "spelling": False, "skip_boilerplate": False, "window": window}

    def as_published(self) -> TrainedModel:
        """The model that scores as the hub's does, for every pair that fits into that."""
        trained, classes = self.trained, self.shape.classes
        task: Task = Multiclass(tuple(classes)) if len(classes) > 2 else Ranking((0, 1))
        chosen = {**trained.chosen_options(), **self.options_as_published}
        config = configure(trained.preset, chosen, task.kind)
        if trained.tokenizer.foreign_letters:  # those are for judging a text by its spelling
            trained = replace(trained, tokenizer=replace(trained.tokenizer, foreign_letters=[]))
        if config.model.window:
            trained = trained.with_weights({SENTENCE_MARKS: sentence_marks(trained.tokenizer)})
        # The baseline is this same score: cut at a half, or taken for the class that it numbers.
        fit = [0.5] if isinstance(task, Ranking) else [*map(float, range(len(classes)))]
        return replace(trained.with_config(config), task=task, is_untrained=True, baseline_fit=fit)

    @property
    def embedding_size(self) -> int:
        return 2 * self.dimensions + len(self.shape.classes)

    def scorer(self, engine: Engine, states: TokenStates | None = None) -> Scorer:
        return _Scorer(self, engine, states)

    def cached(
        self, cache: TokenStates, a: EncodedTexts, b: EncodedTexts, encode: Encode
    ) -> np.ndarray:
        """Each pair's entry in the cache, with its first text's states and then its second's."""
        texts = a.followed_by(b)

        def encode_rows(new: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
            for batch in encoder_batches((a.lengths + b.lengths)[new], "pairs"):
                rows = new[batch]
                states, summaries = encode(texts.padded(np.r_[rows, rows + len(a)]))
                for row, one, other, summary in zip(
                    rows, *np.split(states, 2), summaries, strict=True
                ):
                    yield row, np.vstack([one[: a.lengths[row]], other[: b.lengths[row]]]), summary

        return cache.add(_keys(a, b), encode_rows)

    def published_logits(
        self,
        a: EncodedTexts,
        b: EncodedTexts,
        cache: TokenStates | None = None,
        encode: Encode | None = None,
    ) -> np.ndarray:
        """[pairs, classes], from the classifier that came with the transformer."""
        logits = np.empty((len(a), len(self.shape.classes)), np.float32)
        for rows in _parts(a, b):
            own = cache or self.new_states("float16")
            entries = self.cached(own, a.take(rows), b.take(rows), encode or self.encode)
            logits[rows] = own.read(entries, 0)[1][:, -logits.shape[1] :]
        return logits

    def reading(self, words: Tokens, embedding: Embedding) -> Reading:
        from keras.layers import Rescaling

        from keras_mpcnn import layers

        states, summary, logits = self._encoded(words, embedding)
        contextual = layers.ContextualTokens(name="contextual")(words, states)
        scaled = Rescaling(_LOGIT_SCALE, name="published_logits")(logits)
        return Reading(contextual, self.word_cosine(words), words, scaled, summary)

    def encoder_nodes(self, op: "GraphBuilder", ids: str, table: str | np.ndarray) -> list[str]:
        from keras_mpcnn.frontends.bert_graph import add_pair_encoder

        symmetric = self.trained.config.model.symmetric
        return add_pair_encoder(op, self.shape, self.trained.weights, ids, table, symmetric)

    def add_states(self, op: "GraphBuilder") -> str:
        encoded = self.encoder_nodes(op, "ids", "vectors")
        for name, value in zip(self.state_shapes, encoded, strict=True):
            op("Identity", value, name=name)
        return "ids"

    def reading_nodes(self, op: "GraphBuilder") -> ReadingNodes:
        with op.named(FRONT_END_NODES):
            ids = self.add_states(op)
        summary, logits = op.split("embeddings", [2 * self.dimensions, len(self.shape.classes)], 1)
        return ReadingNodes(ids, op("Mul", logits, np.float32(_LOGIT_SCALE)), summary)

    def _encoded(self, words: Tokens, embedding: Embedding) -> tuple[Tensor, Tensor, Tensor]:
        """Each token's state, each pair's first and mean states, and the published logits."""
        import keras

        from keras_mpcnn import layers

        shape, config = self.shape, self.trained.config.model
        join = layers.FramePairs(config.symmetric, **vars(shape.frame), name="join_pairs")
        ids, segments, places = join(words["ids"])
        has_segments = SECOND_SEGMENT in self.trained.weights
        states = self._states(embedding(ids), segments if has_segments else None)
        outputs = layers.PairOutputs(
            len(shape.classes), shape.positions, trainable=config.train_vectors, name=PAIR_LAYER
        )
        states, summary = keras.layers.Identity(name="encoded")([*outputs(states, ids, places)])
        return states, *keras.ops.split(summary, [2 * self.dimensions], axis=1)


class BareCrossEncoder(CrossEncoder):
    """A model that was trained on nothing. It has no MP-CNN, and scores as the hub's does."""

    untrained_score = "that of the cross-encoder as it was published"

    @property
    def imposed_options(self) -> Options:
        return self.options_as_published

    def own_probabilities(self, words: Tokens, embedding: Embedding, totals: Tensor) -> Tensor:
        import keras

        logits = self._encoded(words, embedding)[2]
        if len(self.shape.classes) == 1:  # its sigmoid is the softmax of 0 and itself
            logits = keras.ops.pad(logits, [(0, 0), (1, 0)])
        return keras.layers.Activation("softmax", name="probabilities")(logits)


def published_scores(logits: np.ndarray) -> np.ndarray:
    """The probability of a match or, with three classes or more, the likeliest's number."""
    if logits.shape[1] > 2:
        return logits.argmax(axis=1).astype(np.float64)
    odds = logits.astype(np.float64) @ [-1, 1][-logits.shape[1] :]
    return (1 + np.tanh(odds / 2)) / 2


class _Scorer(Scorer):
    """Only training keeps `states`. A job seldom meets a pair twice, so it keeps only `results`."""

    search_depth = 2  # it finds answers that the word vectors put far down. On dev, 3 gave no more

    def __init__(
        self,
        front_end: CrossEncoder,
        engine: Engine,
        states: TokenStates | None,
        results: dict[bytes, np.ndarray] | None = None,
    ) -> None:
        super().__init__(front_end.trained)
        self._front_end, self._engine = front_end, engine
        self._states, self._results = states, results

    def for_one_job(self) -> Scorer:
        results = {} if self._results is None else self._results
        return _Scorer(self._front_end, self._engine, self._states, results)

    @property
    def shortlist_embedder(self) -> Embedder:
        return self._front_end.shortlist_embedder

    @property
    def baseline_embedder(self) -> Embedder:
        return self._front_end.word_embedder

    def baseline_scores(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        trained, excerpts = self.trained, self.trained.excerpts(a, b)
        if trained.baseline_weights:
            untrained = CrossEncoder(trained.with_weights(trained.baseline_weights))
            logits = untrained.published_logits(excerpts.a, excerpts.b)
        else:
            logits = self._outputs(excerpts.a, excerpts.b)[1]
        scores = published_scores(logits)
        return scores[excerpts.best(scores)]

    def start_features(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        if self.trained.has_fitted_cosine:
            return super().start_features(a, b)
        logits = self._front_end.published_logits(a, b, self._states, self._engine.encode)
        return _LOGIT_SCALE * logits

    def cached_inputs(self, a: EncodedTexts, b: EncodedTexts) -> CachedInputs:
        front_end, texts = self._front_end, a.followed_by(b)
        cache = self._states or front_end.new_states()
        encode = self._engine.encode or front_end.encode
        entries = front_end.cached(cache, a, b, encode)

        def batch(
            rows_a: np.ndarray, rows_b: np.ndarray, width: int | None
        ) -> tuple[np.ndarray, ...]:
            own, ids = entries[rows_a], texts.padded(np.r_[rows_a, rows_b + len(a)], width)
            if (rows_a != rows_b).any():  # random negatives are new pairs
                own = front_end.cached(cache, a.take(rows_a), b.take(rows_b), encode)
            joined, summaries = cache.read(own, 2 * ids.shape[1])
            places = a.lengths[rows_a, None] + np.arange(ids.shape[1])
            seconds = joined[np.arange(len(own))[:, None], places]
            return ids, np.vstack([joined[:, : ids.shape[1]], seconds]), summaries

        return batch

    def run_network(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        return self._outputs(a, b)[0]

    def _outputs(self, a: EncodedTexts, b: EncodedTexts) -> list[np.ndarray]:
        """The network's probabilities, and the published logits."""
        known, keys = {} if self._results is None else self._results, _keys(a, b)
        new = np.array([*{k: row for row, k in enumerate(keys) if k not in known}.values()], int)
        classes = len(self.task.labels)
        size = classes + len(self._front_end.shape.classes)
        for part in _parts(a.take(new), b.take(new)):
            rows = new[part]
            outputs = self._computed(a.take(rows), b.take(rows), size)
            known.update(zip((keys[row] for row in rows), outputs, strict=True))
        outputs = np.array([known[key] for key in keys], np.float32).reshape(-1, size)
        return np.hsplit(outputs, [classes])

    def _computed(self, a: EncodedTexts, b: EncodedTexts, size: int) -> np.ndarray:
        batch, published = self.cached_inputs(a, b), len(self._front_end.shape.classes)

        def run(rows: np.ndarray) -> np.ndarray:
            ids, states, summaries = batch(rows, rows, None)
            states = states.astype(np.float32, copy=False)
            own = self._engine.compare({"ids": ids, "states": states, "embeddings": summaries})
            return np.hstack([own, summaries[:, -published:]])

        return in_batches(run, np.maximum(a.lengths, b.lengths), TOKENS_PER_BATCH // 4, size)


def _keys(a: EncodedTexts, b: EncodedTexts) -> list[bytes]:
    return [a[row].tobytes() + bytes(4) + b[row].tobytes() for row in range(len(a))]


def _parts(a: EncodedTexts, b: EncodedTexts) -> Iterator[np.ndarray]:
    """Row numbers, a few at a time and of similar length."""
    order = np.argsort(a.lengths + b.lengths, kind="stable")
    with progress(total=len(order), desc="Scoring", unit=" pairs") as bar:
        for start in range(0, len(order), _PAIRS_AT_A_TIME):
            yield (rows := order[start : start + _PAIRS_AT_A_TIME])
            bar.update(len(rows))
