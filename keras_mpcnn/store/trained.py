"""A model as plain data, with no framework in it. Nothing changes one: each step makes anew."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.data.options import ColumnNames
from keras_mpcnn.presets import configure
from keras_mpcnn.store.weights import (
    OUTPUT_BIAS,
    SENTENCE_MARKS,
    Layer,
    Weights,
    of_layers,
    without_layers,
)
from keras_mpcnn.tasks import Binary, Task
from keras_mpcnn.tasks.thresholds import match_threshold
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.excerpts import Excerpter, Excerpts, excerpter_for
from keras_mpcnn.text.readability import Readability
from keras_mpcnn.text.tokenizer import Tokenizer

JOBS = ("predict", "link", "dedupe")
Build = Callable[[Any, int], Any]  # from an embedding layer and a number of classes to a model


@dataclass(frozen=True)
class Matching:
    """What a model remembers for jobs on whole tables: `search`, `link` and `dedupe`."""

    columns: ColumnNames = field(default_factory=dict)  # of the training data, by role
    thresholds: dict[str, float] = field(default_factory=dict)  # by job, where one was fitted
    blend: dict[str, float] | None = None  # see `migrations.blends`
    # A model of tables keeps the labels that a person gave. See `jobs.constraints`.
    answers: dict[str, bool] | None = None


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
    # These four are for `frontends` to read.
    transformer: dict[str, Any] | None = None  # its shape
    is_untrained: bool = False  # then it has no filters or head, and its front end scores
    own_model: str | None = None  # the name of the user's function that builds its layers
    build: Build | None = None  # that function, which is never stored
    revisions: dict[str, str] = field(default_factory=dict)  # the commit of each hub model used
    # Hashes of the pairs that it was trained on, so that training it further doesn't measure them.
    learned: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))

    @property
    def pinned_vectors(self) -> str:
        """The name of the vectors, as NAME@COMMIT if they came from the hub."""
        return "@".join(filter(None, [self.vectors, self.revisions.get(self.vectors)]))

    @property
    def untrained_weights(self) -> Weights:
        """The weights, with the pretrained ones as they were before training."""
        return self.weights | self.baseline_weights

    @property
    def has_a_head(self) -> bool:
        """Whether the layers that give its output have weights yet, and not only random ones."""
        return OUTPUT_BIAS in self.weights or bool(of_layers(self.weights, Layer.OWN))

    @property
    def shortlist_weights(self) -> Weights:
        return of_layers(self.weights, Layer.SHORTLIST)

    @property
    def has_fitted_cosine(self) -> bool:
        """Whether the network scores by the vectors fitted for search, besides finding by them."""
        return self.config.model.fitted_cosine and bool(self.shortlist_weights)

    @property
    def network_weights(self) -> Weights:
        """The weights that belong to a layer."""
        return (
            self.weights
            if self.has_fitted_cosine
            else without_layers(self.weights, Layer.SHORTLIST)
        )

    @property
    def thresholds(self) -> dict[str, float]:
        """The score from which each job takes a pair to match. Empty with three classes or more."""
        if self.task.score_weights is None:
            return {}
        return dict.fromkeys(JOBS, match_threshold(self.task)) | self.matching.thresholds

    @cached_property
    def readability(self) -> Readability:
        return Readability(self.tokenizer)

    @property
    def excerpter(self) -> Excerpter | None:
        """The rule for long texts, if the network does not read every pair whole."""
        window, max_tokens = self.config.model.window, self.config.model.max_tokens
        return excerpter_for(window, max_tokens) if SENTENCE_MARKS in self.weights else None

    def excerpts(self, a: EncodedTexts, b: EncodedTexts) -> Excerpts:
        """What the network reads of these pairs."""
        if not self.excerpter:
            return Excerpts.whole(a, b)
        return self.excerpter.of_texts(self.weights[SENTENCE_MARKS], a, b)

    def describe(self) -> str:
        """The task and the main result on dev, in one line."""
        metric, value = next(iter((self.metrics.get("dev") or {}).items()), (None, None))
        return self.task.describe() + ("" if value is None else f"; dev {metric} {value:.3f}")

    def with_weights(self, weights: Weights) -> Self:
        """This model with some more weights, or with other values for some."""
        return replace(self, weights=self.weights | weights)

    def with_config(self, config: Config) -> Self:
        """This model with other options, which also say where its tokenizer stops."""
        tokenizer, limit = self.tokenizer, config.model.tokens_read
        if limit != tokenizer.max_tokens:
            tokenizer = replace(tokenizer, max_tokens=limit)
        return replace(self, config=config, tokenizer=tokenizer)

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
            task=type(self.task)(self.task.labels) if isinstance(self.task, Binary) else self.task,
            matching=Matching(self.matching.columns, answers=self.matching.answers),
            metrics=record,
        )

    def chosen_options(self) -> dict[str, Any]:
        """The options that differ from the preset's."""
        pairs = self.metrics.get("rows", {}).get("train")
        usual = configure(self.preset, {}, self.task.kind, pairs).options()
        return {
            name: value for name, value in self.config.options().items() if value != usual[name]
        }
