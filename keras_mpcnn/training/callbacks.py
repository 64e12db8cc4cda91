"""Keras callbacks: the progress bar, and validation with early stopping."""

import math
import time
from typing import Any

import keras

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.store.weights import Weights
from keras_mpcnn.tasks.metrics import Metrics
from keras_mpcnn.training.checkpoint import Checkpoint
from keras_mpcnn.training.model_pair import ModelPair
from keras_mpcnn.training.state import TrainingState


class ProgressBar(keras.callbacks.Callback):
    def __init__(self, title: str | None = None) -> None:
        super().__init__()
        self._title = title

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        title = self._title or f"Epoch {epoch + 1}"
        self._bar = progress(total=self.params["steps"], desc=title, unit=" steps")

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._bar.close()


class Validation(keras.callbacks.Callback):
    """Evaluates each epoch on dev, keeps the best, lowers the rate on a plateau, and stops early.

    It adds the dev metrics to the logs as `val_NAME`, for the callbacks after it.
    """

    def __init__(
        self, models: ModelPair, state: TrainingState, checkpoint: Checkpoint | None
    ) -> None:
        super().__init__()
        self._models, self._state, self._checkpoint = models, state, checkpoint
        self.failure = "the dev correlation was NaN in every epoch, as all scores were the same"

    def measure_start(self) -> None:
        """Make the starting model the one to beat."""
        weights, main = self._models.current_weights(), self._models.prepared.task.main_metric
        self._state.start = metrics = self._dev_metrics(weights)
        self._state.consider(metrics[main], weights)
        log.info(f"Before training: dev {main} {metrics[main]:.4f}")

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._started = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        task, options = self._models.prepared.task, self._models.prepared.config.training
        state, optimizer = self._state, self.model.optimizer
        seconds = time.perf_counter() - self._started
        if not math.isfinite(logs["loss"]):
            self.failure = f"the loss became NaN in epoch {epoch + 1}"
            if state.best_weights:
                log.warning(f"Training stopped: {self.failure}. Try a lower learning_rate.")
            self.model.stop_training = True
            return

        weights = self._models.current_weights()
        metrics = self._dev_metrics(weights)
        logs.update({f"val_{name}": value for name, value in metrics.items()})

        rate = float(optimizer.learning_rate.numpy())
        record = {"loss": float(logs["loss"]), "learning_rate": rate, "seconds": seconds}
        state.history.append({"epoch": epoch + 1, **record, "dev": metrics})
        score = metrics.get(task.main_metric, -math.inf)
        is_best = state.consider(score, weights)
        if not is_best and state.epochs_without_gain % options.plateau_patience == 0:
            optimizer.learning_rate = rate * options.plateau_factor
        if self._checkpoint:
            self._checkpoint.save(state)
        on_dev = f"dev {task.main_metric} {score:.4f}, " if metrics else ""
        log.info(
            f"Epoch {epoch + 1}: loss {logs['loss']:.4f}, {on_dev}"
            f"{seconds:.1f} s{' (best)' if is_best and state.chosen_epoch is None else ''}"
        )
        if state.is_finished(options):
            self.model.stop_training = True

    def _dev_metrics(self, weights: Weights) -> Metrics:
        dev = self._models.prepared.dev
        return self._models.measure(self._models.predict(weights, dev), dev) if dev.pairs else {}
