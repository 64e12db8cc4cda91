"""What happens between steps and between epochs."""

import math
import time
from typing import Any

import keras

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.weights import assign_weights, changing_weights
from keras_mpcnn.prepare import Examples
from keras_mpcnn.store.trained import Weights
from keras_mpcnn.tasks.metrics import Metrics
from keras_mpcnn.training.checkpoint import Checkpoint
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
        self, kept: KerasModel, dev: Examples, state: TrainingState, checkpoint: Checkpoint | None
    ) -> None:
        super().__init__()
        self._kept, self._dev, self._state, self._checkpoint = kept, dev, state, checkpoint
        self.failure = "the dev correlation was NaN in every epoch, as all scores were the same"

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._started = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        task, options = self._kept.trained.task, self._kept.trained.config.training
        state, optimizer = self._state, self.model.optimizer
        seconds = time.perf_counter() - self._started
        if not math.isfinite(logs["loss"]):
            self.failure = f"the loss became NaN in epoch {epoch + 1}"
            if state.best_weights:
                log.warning(f"Training stopped: {self.failure}. Try a lower learning_rate.")
            self.model.stop_training = True
            return

        variables = changing_weights(self.model).items()
        weights = {name: optimizer.average_of(variable).numpy() for name, variable in variables}
        metrics = self._dev_metrics(weights)
        logs.update({f"val_{name}": value for name, value in metrics.items()})

        rate = float(optimizer.learning_rate.numpy())
        record = {"loss": float(logs["loss"]), "learning_rate": rate, "seconds": seconds}
        state.history.append({"epoch": epoch + 1, **record, "dev": metrics})
        score = metrics[task.main_metric]
        if score > state.best_score:
            state.best_epoch, state.best_score, state.best_weights = epoch + 1, score, weights
        elif state.epochs_without_gain % options.plateau_patience == 0:
            optimizer.learning_rate = rate * options.plateau_factor
        if self._checkpoint:
            self._checkpoint.save(state)
        log.info(
            f"Epoch {epoch + 1}: loss {logs['loss']:.4f}, dev {task.main_metric} {score:.4f}, "
            f"{seconds:.1f} s{'' if state.epochs_without_gain else ' (best)'}"
        )
        if state.is_finished(options):
            self.model.stop_training = True

    def _dev_metrics(self, weights: Weights) -> Metrics:
        assign_weights(self._kept.model, weights, allow_missing=True)
        scorer, dev = self._kept.scorer, self._dev
        probabilities = scorer.probabilities_of_ids(dev.a, dev.b)
        task = scorer.task.with_fitted_threshold(probabilities, dev.pairs)
        return task.metrics(probabilities, dev.pairs)
