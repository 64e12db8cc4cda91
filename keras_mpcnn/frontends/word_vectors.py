"""The front end of the fast and the published models: a vector for each token, looked up."""

import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn.config import Config
from keras_mpcnn.data import download
from keras_mpcnn.frontends.front_end import (
    PACE_OF_A_REFIT,
    Embedding,
    FrontEnd,
    Pretrained,
    Reading,
    Tensor,
    Tokens,
    hub_model,
)
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.retrieval.fitting import AnswerPool, fit_to_answers, fit_to_clusters
from keras_mpcnn.runtime.onnx_engine import scoring_threads
from keras_mpcnn.runtime.scorer import Engine, Scorer
from keras_mpcnn.store.weights import (
    FITTED_ROWS,
    FITTED_VECTORS,
    RARITY,
    VECTORS,
    Layer,
    Weights,
    fitted_word_vectors,
)
from keras_mpcnn.text.alphabet import current_alphabet, encodable, known_scripts, script_of
from keras_mpcnn.text.embedder import Embed, Embedder, StaticEmbedder
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer, split_words
from keras_mpcnn.text.vectors import (
    GLOVE_NORM,
    is_one_character,
    read_hub_vectors,
    read_vector_file,
)

if TYPE_CHECKING:
    from keras_mpcnn._utils.onnx_builder import GraphBuilder

GLOVE_URL = "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip"
RANDOM_DIMENSIONS = 300
_ASCII_PIECES = {
    mark + c for mark in ("", CONTINUES) for c in string.ascii_lowercase + string.digits
}
_OFFLINE = (
    "Offline, the vectors can be a folder with tokenizer.json and model.safetensors, a file of "
    "vectors, or random."
)
_WORDS_TO_TEACH = 50_000  # the commonest
_CLUSTER_STEP, _WORD_DROPOUT = 3.4, 0.2  # the step is in lengths of a mean word vector
_CHARACTERS_PER_BATCH = 16_384


class WordShortlist(FrontEnd):
    """The half of a front end that shortlists by sums of word vectors, and fits those."""

    def unfitted_embedder(self, states: TokenStates | None = None) -> StaticEmbedder:
        weights = self.trained.weights
        return StaticEmbedder(self.trained.tokenizer, weights[VECTORS], weights[RARITY])

    @cached_property
    def shortlist_embedder(self) -> StaticEmbedder:
        weights = self.trained.weights
        vectors = weights[VECTORS]
        if FITTED_ROWS in weights:
            rows, vectors = weights[FITTED_ROWS].astype(np.int64), vectors.copy()
            vectors[rows > 0] = weights[FITTED_VECTORS][rows[rows > 0]]
        return StaticEmbedder(self.trained.tokenizer, vectors, weights[RARITY])

    def fitted_to_clusters(
        self, texts: list[str], clusters: np.ndarray, states: TokenStates | None
    ) -> Weights:
        counts = EncodedTexts.of(texts, self.trained.tokenizer).counts(
            len(self.trained.weights[VECTORS])
        )
        ids = np.unique(counts.indices).astype(np.int64)
        start = self._weighted_rows(ids)
        pace = PACE_OF_A_REFIT if self.trained.shortlist_weights else 1
        step = pace * _CLUSTER_STEP * float(np.linalg.norm(start, axis=1).mean())
        fitted = fit_to_clusters(start, counts[:, ids], clusters, step, _WORD_DROPOUT)
        return self._shortlist_weights(ids, start, fitted)

    def fitted_to_answers(self, train: Examples, dev: Examples) -> Weights:
        ids = np.unique(np.r_[train.a.ids, train.b.ids, dev.a.ids, dev.b.ids])
        size = len(self.trained.weights[VECTORS])
        training, validation = (AnswerPool.of(examples, size, ids) for examples in (train, dev))
        if not training.answers:
            return {}
        start = self._weighted_rows(ids)
        return self._shortlist_weights(ids, start, fit_to_answers(start, training, validation))

    def word_cosine(self, words: Tokens) -> Tensor:
        from keras_mpcnn import layers

        weights = self.trained.weights
        fitted_rows = len(weights[FITTED_VECTORS]) if self.trained.has_fitted_cosine else 0
        cosine = layers.WordCosine(len(weights[VECTORS]), fitted_rows, name=Layer.SHORTLIST.value)
        return cosine(words)

    def add_embedding(self, op: "GraphBuilder") -> str:
        from onnx import TensorProto

        embedder = self.shortlist_embedder
        rows = op(
            "Cast", op("Gather", smallest_exact(embedder.vectors), "ids"), to=TensorProto.FLOAT
        )
        weights = op("Unsqueeze", op("Gather", embedder.token_weights, "ids"), [1])
        return op("Squeeze", op("MatMul", weights, rows), [1])

    def _token_weights(self, ids: np.ndarray) -> np.ndarray:
        return np.maximum(self.shortlist_embedder.token_weights[ids, None], 1e-6)

    def _weighted_rows(self, ids: np.ndarray) -> np.ndarray:
        return self.shortlist_embedder.vectors[ids] * self._token_weights(ids)

    def _shortlist_weights(self, ids: np.ndarray, start: np.ndarray, fitted: np.ndarray) -> Weights:
        """The vectors that this fit or an earlier one has changed, rounded to half the space."""
        vectors, moved = self.shortlist_embedder.vectors.copy(), (start != fitted).any(axis=1)
        vectors[ids[moved]] = (fitted / self._token_weights(ids))[moved]
        changed = np.flatnonzero((vectors != self.trained.weights[VECTORS]).any(axis=1))
        rounded = vectors[changed].astype(np.float16).astype(np.float32)
        return fitted_word_vectors(changed, rounded, len(vectors)) if len(changed) else {}


class WordVectors(WordShortlist):
    baseline_description = "the cosine of the texts' summed word vectors"
    weakness = """\
It sees windows of a few words, and knows little of the world. Expect mistakes when the same words
  come in another order, when one word is a kind of the other (dancing, exercising), and when two
  are of one kind (tofu, butter)."""
    stronger_preset: ClassVar[str | None] = "accurate"
    ranker_cosine = 2.0

    @classmethod
    def read(cls, source: str, texts: Iterable[str], config: Config) -> Pretrained:
        """Every token of `texts` that the source has, then its commonest, up to `vocab_size`."""
        alphabet, kind = current_alphabet(), config.data.tokenizer
        spellings = {word for text in set(texts) for word in split_words(text, alphabet, kind)}
        return _vocabulary(source, set(map(alphabet.fold, spellings)) - {""}, config)

    @classmethod
    def taught(cls, pretrained: Pretrained, teacher: Embed) -> Pretrained:
        """Each word keeps its length, and turns halfway towards the teacher's embedding of it.

        A teacher's pairs teach only the words that they hold. This reaches the others.
        """
        pieces, vectors = pretrained.tokenizer.piece_ids.items(), pretrained.weights[VECTORS].copy()
        words = dict(
            [(p, row) for p, row in pieces if not p.startswith(CONTINUES)][:_WORDS_TO_TEACH]
        )
        rows = list(words.values())
        static, taught = vectors[rows], teacher(list(words))
        taught = _unit(taught - taught.mean(axis=0))
        # The rotation that brings the teacher's space nearest to ours.
        left, _, right = np.linalg.svd(taught.T @ static, full_matrices=False)
        lengths = np.linalg.norm(static, axis=1)[:, None]
        vectors[rows] = _unit(_unit(static) + taught @ left @ right) * lengths
        return replace(pretrained, weights={VECTORS: _rounded_to_half(vectors)})

    def scorer(self, engine: Engine, states: TokenStates | None = None) -> Scorer:
        return _Scorer(self, engine)

    def reading(self, words: Tokens, embedding: Embedding) -> Reading:
        return Reading(words, self.word_cosine(words))


class _Scorer(Scorer):
    def __init__(self, front_end: WordVectors, engine: Engine) -> None:
        super().__init__(front_end.trained)
        self._front_end, self._engine = front_end, engine

    @property
    def shortlist_embedder(self) -> Embedder:
        return self._front_end.shortlist_embedder

    @property
    def baseline_embedder(self) -> Embedder:
        return self._front_end.word_embedder

    def run_network(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        return in_batches(
            lambda rows: self._engine.run_ids(a.padded(rows), b.padded(rows)),
            np.maximum(a.lengths, b.lengths),
            TOKENS_PER_BATCH,
            len(self.task.labels),
        )

    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        """A tokenizer inside the engine is faster than the one in Python.

        The nodes are then too small to share between cores, so each core takes batches of its own.
        """
        if not (run := self._engine.run_texts):
            return super().probabilities(text_a, text_b)
        texts = np.array([[*map(encodable, text_a)], [*map(encodable, text_b)]], dtype=object)
        return in_batches(
            lambda rows: run(texts[0, rows], texts[1, rows]),
            np.array([*map(max, map(len, text_a), map(len, text_b))], np.int64),
            _CHARACTERS_PER_BATCH,
            len(self.task.labels),
            scoring_threads(),
        )


def _vocabulary(source: str, words: set[str], config: Config) -> Pretrained:
    alphabet, data, revisions = current_alphabet(), config.data, {}
    # Not the training's seed: a study prepares its vectors once, for all of its runs.
    random = np.random.default_rng(0)
    # The zip's own checksum guards GloVe: it is verified as the file is read.
    path = download(GLOVE_URL, None, "glove.840B.300d.zip") if source == "glove" else Path(source)
    if source == "random":
        pieces, shape = sorted(words), (max(len(words), 1), RANDOM_DIMENSIONS)
        table = random.normal(0, GLOVE_NORM / RANDOM_DIMENSIONS**0.5, shape)
    elif path.is_file():
        pieces, table = read_vector_file(path, alphabet, words, data.vocab_size - len(words))
    else:
        hub = hub_model(source, _OFFLINE)
        pieces, table = read_hub_vectors(hub, alphabet)
        rows = _rows_to_keep(pieces, words, data.vocab_size)
        pieces, table, revisions = [pieces[row] for row in rows], table[rows], hub.pin

    std = table.std() if data.unknown_std is None else data.unknown_std
    # To be spelled, a model number needs its characters, which a file of whole words lacks.
    added = sorted(_ASCII_PIECES.difference(pieces)) if config.model.spelling else []
    unknown = random.normal(0, std, (len(added) + data.unknown_rows, table.shape[1]))
    vectors = np.vstack([np.zeros_like(table[:1]), table, unknown], dtype=np.float32)
    rules = data.unknown_rows, config.model.tokens_read, data.tokenizer, config.model.spelling
    tokenizer = Tokenizer(alphabet, [*pieces, *added], *rules)
    return Pretrained(tokenizer, {VECTORS: _rounded_to_half(vectors)}, revisions)


def _rows_to_keep(pieces: list[str], words: set[str], size: int) -> list[int]:
    """The pieces that the training words need, and then the first others, up to `size`."""
    everything = Tokenizer(current_alphabet(), pieces, unknown_rows=1, max_tokens=1)
    used = {piece_id - 1 for word in words for piece_id in everything.encode_word(word)}
    other_scripts = known_scripts(pieces) - {"LATIN"}

    def is_needed(row: int) -> bool:
        # With every letter at hand, any new word can still be covered. Han has too many.
        last = pieces[row][-1]
        is_letter = unicodedata.category(last)[0] in "LM" and script_of(last) != "CJK"
        is_wanted = last.isascii() or (is_letter and bool(other_scripts))
        return row in used or (is_wanted and is_one_character(pieces[row]))

    needed = list(filter(is_needed, range(len(pieces))))
    others = sorted(set(range(len(pieces))).difference(needed))
    # Among the commonest pieces of all languages, few are of any one script but Latin.
    own_scripts = other_scripts & known_scripts(list(words))
    others.sort(key=lambda row: script_of(pieces[row][-1]) not in own_scripts)
    return sorted(needed + others[: max(size - len(needed), 0)])


def _rounded_to_half(vectors: np.ndarray) -> np.ndarray:
    """Values that float16 holds exactly, so that files store half as much and lose nothing."""
    if np.abs(vectors).max() > np.finfo(np.float16).max:
        return vectors
    return vectors.astype(np.float16).astype(np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
