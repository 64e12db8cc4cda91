"""A model as plain data, with no framework in it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.presets import configure
from keras_mpcnn.store.matching import Matching
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.embedder import StaticEmbedder, fingerprint
from keras_mpcnn.text.readability import Readability
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.transformer import Transformer

Weights = dict[str, np.ndarray]

VECTORS, RARITY = "embedding/vectors", "embedding/rarity"
PRETRAINED = ("embedding/", "transformer")  # how the names of the weights from a source start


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
    # If search has word vectors of its own, the "ids" and "vectors" of the rows that differ. A
    # transformer has a "projection" of its embedding in their place.
    shortlist_weights: Weights = field(default_factory=dict)
    baseline_fit: list[float] = field(default_factory=list)  # from `fit_baseline`, on dev
    metrics: dict[str, Any] = field(default_factory=dict)
    matching: Matching = field(default_factory=Matching)
    transformer: Transformer | None = None
    is_untrained: bool = False  # then it has no filters or head, and scores by the cosine
    empty_matches_nothing: bool = False  # whether a pair with an empty text gets the lowest score
    revisions: dict[str, str] = field(default_factory=dict)  # the commit of each hub model used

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

    @cached_property
    def static_baseline(self) -> StaticEmbedder:
        return StaticEmbedder(self.tokenizer, self.untrained_weights[VECTORS], self.weights[RARITY])

    @cached_property
    def static_shortlist(self) -> StaticEmbedder:
        vectors = self.weights[VECTORS]
        if self.shortlist_weights:
            vectors = vectors.copy()
            vectors[self.shortlist_weights["ids"]] = self.shortlist_weights["vectors"]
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

    def chosen_options(self) -> dict[str, Any]:
        """The options that differ from the preset's."""
        pairs = self.metrics.get("rows", {}).get("train")
        usual = configure(self.preset, {}, self.task.kind, pairs).options()
        return {
            name: value for name, value in self.config.options().items() if value != usual[name]
        }
