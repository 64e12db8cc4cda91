"""How far a training has come, and its best weights so far."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from keras_mpcnn.config import TrainingConfig


@dataclass
class TrainingState:
    history: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    best_score: float = -math.inf
    best_weights: dict[str, np.ndarray] = field(default_factory=dict)
    start: dict[str, float] | None = None  # the dev metrics at epoch 0, if they mean anything
    chosen_epoch: int | None = None  # by cross-validation, which then overrules dev

    @property
    def epochs(self) -> int:
        return len(self.history)

    @property
    def epochs_without_gain(self) -> int:
        return self.epochs - self.best_epoch

    def consider(self, score: float, weights: dict[str, np.ndarray]) -> bool:
        """Keep the latest epoch's weights if they are the best so far. Returns whether they are."""
        is_best = score > self.best_score
        if self.chosen_epoch is not None:
            is_best = self.epochs <= self.chosen_epoch
        if is_best:
            self.best_epoch, self.best_score, self.best_weights = self.epochs, score, weights
        return is_best

    def is_finished(self, config: TrainingConfig) -> bool:
        if config.epochs:
            return self.epochs >= config.epochs
        if self.chosen_epoch is not None:
            return self.epochs >= self.chosen_epoch
        return self.epochs >= config.max_epochs or self.epochs_without_gain >= config.patience
