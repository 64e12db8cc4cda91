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

    @property
    def epochs(self) -> int:
        return len(self.history)

    @property
    def epochs_without_gain(self) -> int:
        return self.epochs - self.best_epoch

    def is_finished(self, config: TrainingConfig) -> bool:
        if config.epochs:
            return self.epochs >= config.epochs
        return self.epochs >= config.max_epochs or self.epochs_without_gain >= config.patience
