"""A model as plain data, with no framework in it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.presets import configure
from keras_mpcnn.store.matching import Matching
from keras_mpcnn.tasks import Task
from keras_mpcnn.tasks.thresholds import match_threshold
from keras_mpcnn.text.embedder import StaticEmbedder, fingerprint
from keras_mpcnn.text.readability import Readability
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.transformer import Transformer

Weights = dict[str, np.ndarray]

VECTORS, RARITY = "embedding/vectors", "embedding/rarity"
PRETRAINED = ("embedding/", "transformer")  # how the names of the weights from a source start
SPELLING, CODE_PENALTY = "spelling/table", "rules/code_penalty"
CALIBRATION = "calibration/kernel"
AFTER_LOGITS = ("calibration/", "rules/")  # the layers that no epoch trains
# Fitted for search: some tokens' own vectors, or a projection of a transformer's embedding.
SHORTLIST = "shortlist/"
FITTED_ROWS, FITTED_VECTORS, PROJECTION = (SHORTLIST + n for n in ("rows", "vectors", "projection"))
JOBS = ("predict", "link", "dedupe")


@dataclass(frozen=True)
class TrainedModel:
    """Everything that a model folder holds, except the ONNX file.

    Training starts from one of these too, in which only some of the weights are there yet.
    """

    preset: str
    vectors: str  # where the word vectors came from, for the record
    config: Config
    task: Task
    tokenizer: Tokenizer
    weights: Weights  # the network's, each named "layer/weight"
    # If training changed pretrained weights, their first values: the baseline is untrained.
    baseline_weights: Weights = field(default_factory=dict)
    baseline_fit: list[float] = field(default_factory=list)  # from `fit_baseline`, on dev
    metrics: dict[str, Any] = field(default_factory=dict)
    matching: Matching = field(default_factory=Matching)
    transformer: Transformer | None = None
    is_untrained: bool = False  # then it has no filters or head, and scores by the cosine
    empty_matches_nothing: bool = False  # whether a pair with an empty text gets the lowest score
    revisions: dict[str, str] = field(default_factory=dict)  # the commit of each hub model used
    # Hashes of the pairs that it was trained on, so that training it further doesn't measure them.
    learned: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @property
    def baseline_description(self) -> str:
        if self.transformer:
            return "the cosine of the untrained transformer's embeddings"
        return "the cosine of the texts' summed word vectors"

    @property
    def pinned_vectors(self) -> str:
        """The name of the vectors, as NAME@COMMIT if they came from the hub."""
        return "@".join(filter(None, [self.vectors, self.revisions.get(self.vectors)]))

    @property
    def untrained_weights(self) -> Weights:
        """The weights, with the pretrained ones as they were before training."""
        return self.weights | self.baseline_weights

    @property
    def shortlist_weights(self) -> Weights:
        return {name: w for name, w in self.weights.items() if name.startswith(SHORTLIST)}

    @property
    def has_fitted_cosine(self) -> bool:
        """Whether the network scores by the vectors fitted for search, besides finding by them."""
        return self.config.model.fitted_cosine and bool(self.shortlist_weights)

    @property
    def network_weights(self) -> Weights:
        """The weights that belong to a layer."""
        unused = {} if self.has_fitted_cosine else self.shortlist_weights
        return {name: values for name, values in self.weights.items() if name not in unused}

    @property
    def thresholds(self) -> dict[str, float]:
        """The score from which each job takes a pair to match. Empty with three classes or more."""
        if self.task.score_weights is None:
            return {}
        return dict.fromkeys(JOBS, match_threshold(self.task)) | self.matching.thresholds

    @cached_property
    def static_baseline(self) -> StaticEmbedder:
        return StaticEmbedder(self.tokenizer, self.untrained_weights[VECTORS], self.weights[RARITY])

    @cached_property
    def static_shortlist(self) -> StaticEmbedder:
        vectors = self.weights[VECTORS]
        if FITTED_ROWS in self.weights:
            rows, vectors = self.weights[FITTED_ROWS].astype(np.int64), vectors.copy()
            vectors[rows > 0] = self.weights[FITTED_VECTORS][rows[rows > 0]]
        return StaticEmbedder(self.tokenizer, vectors, self.weights[RARITY])

    @cached_property
    def transformer_digest(self) -> str:
        """A fingerprint of the transformer that `search` shortlists by."""
        names = sorted(name for name in self.weights if name.startswith((VECTORS, "transformer")))
        shape = np.frombuffer(repr(self.transformer).encode(), np.uint8)
        arrays = [shape, *(self.weights[name] for name in names), *self.shortlist_weights.values()]
        return fingerprint(self.tokenizer, arrays)

    @cached_property
    def readability(self) -> Readability:
        return Readability(self.tokenizer)

    def describe(self) -> str:
        """The task and the main result on dev, in one line."""
        metric, value = next(iter((self.metrics.get("dev") or {}).items()), (None, None))
        return self.task.describe() + ("" if value is None else f"; dev {metric} {value:.3f}")

    def with_edited_weights(self, weights: Weights) -> Self:
        """The model after a change to its Keras weights, less all that was measured before it."""
        record = {
            name: self.metrics.get(name) for name in ("data", "task", "parameters", "teacher")
        }
        record |= {"rows": {"train": self.metrics["rows"]["train"]}, "best_epoch": None}
        record |= {"dev": None, "test": None, "intervals": {}, "baseline": {}, "history": []}
        return replace(
            self,
            weights=self.weights | weights,
            task=self.task if self.is_untrained else type(self.task)(self.task.labels),
            matching=Matching(self.matching.columns),
            metrics=record,
        )

    def chosen_options(self) -> dict[str, Any]:
        """The options that differ from the preset's."""
        pairs = self.metrics.get("rows", {}).get("train")
        usual = configure(self.preset, {}, self.task.kind, pairs).options()
        return {
            name: value for name, value in self.config.options().items() if value != usual[name]
        }


def fitted_word_vectors(ids: np.ndarray, vectors: np.ndarray, vocabulary_size: int) -> Weights:
    """The weights that give these tokens vectors of their own for search. Row 0 is unused."""
    rows = np.zeros(vocabulary_size, np.float32)
    rows[ids] = np.arange(1, len(ids) + 1)
    return {FITTED_ROWS: rows, FITTED_VECTORS: np.pad(vectors, [(1, 0), (0, 0)])}
