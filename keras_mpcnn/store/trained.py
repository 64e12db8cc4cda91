"""A trained model as plain data, with no framework in it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.presets import configure
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class TrainedModel:
    preset: str
    vectors: str  # where they came from, for the record
    config: Config
    task: Task
    tokenizer: Tokenizer
    weights: dict[str, np.ndarray]
    baseline: list[float]  # from Task.fit_baseline, on dev
    metrics: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def baseline_embedder(self) -> Embedder:
        return Embedder(self.tokenizer, self.weights)

    @cached_property
    def encoder(self) -> Embedder:
        """What `search` shortlists by."""
        return Embedder(self.tokenizer, self.weights, is_fitted=True)

    def chosen_options(self) -> dict[str, Any]:
        """The options that differ from the preset's."""
        pairs = self.metrics.get("rows", {}).get("train")
        usual = configure(self.preset, {}, self.task.kind, pairs).options()
        return {
            name: value for name, value in self.config.options().items() if value != usual[name]
        }
