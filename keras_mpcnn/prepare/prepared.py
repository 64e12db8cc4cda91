"""The result of preparation: tokenized data, and the model that training starts from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs
from keras_mpcnn.prepare.routing import Routing
from keras_mpcnn.presets import Options
from keras_mpcnn.runtime.token_states import TokenStates
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Examples:
    """Tokenized pairs, with the target distribution of each."""

    pairs: Pairs
    a: EncodedTexts
    b: EncodedTexts
    targets: np.ndarray

    @classmethod
    def of(cls, pairs: Pairs, targets: np.ndarray, tokenizer: Tokenizer) -> Self:
        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (pairs.text_a, pairs.text_b))
        return cls(pairs, a, b, targets)

    def take(self, rows: np.ndarray) -> Self:
        pairs = self.pairs.take(rows.tolist())
        return type(self)(pairs, self.a.take(rows), self.b.take(rows), self.targets[rows])

    def followed_by(self, others: "Examples") -> "Examples":
        """Both sets as one to train on: it has their targets and any groups, but no labels."""
        ours, theirs = self.pairs, others.pairs
        groups = [*ours.groups, *(theirs.groups or ())] if ours.groups else None
        return Examples(
            Pairs([*ours.text_a, *theirs.text_a], [*ours.text_b, *theirs.text_b], None, groups),
            self.a.followed_by(others.a),
            self.b.followed_by(others.b),
            np.vstack([self.targets, others.targets]),
        )


@dataclass(frozen=True)
class Prepared:
    """Tokenized train and dev sets, and a starting model. Tuning trials share one."""

    start: TrainedModel  # it has the pretrained weights, and training draws the others
    train: Examples
    dev: Examples
    test: Pairs | None
    distillation: Examples | None = None  # teacher-scored pairs, trained on for one epoch first
    teacher: str | None = None  # its name, for the record
    init: TrainedModel | None = None  # the earlier model that `start` was made from
    routing: Routing | None = None  # the texts behind the pairs, if the job is routing
    # A frozen transformer's states, which the first training encodes and later trials reuse.
    states: TokenStates | None = None

    @property
    def config(self) -> Config:
        return self.start.config

    @property
    def task(self) -> Task:
        return self.start.task

    @property
    def uses_cached_states(self) -> bool:
        return self.states is not None and not self.config.model.train_vectors

    def with_options(self, options: Options) -> Self:
        """The same data with other options. They must not be ones that shaped the data."""
        return replace(self, start=replace(self.start, config=self.config.with_options(options)))
