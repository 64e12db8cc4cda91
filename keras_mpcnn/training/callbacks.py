"""What happens between steps and between epochs."""

import math
import time
from typing import Any

import keras

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.modeling.keras_scorer import KerasScorer
from keras_mpcnn.modeling.network import learnt_weights
from keras_mpcnn.prepare.prepared import Prepared
from keras_mpcnn.training.checkpoint import Checkpoint
from keras_mpcnn.training.progress import Progress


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


class Judge(keras.callbacks.Callback):
    """Scores each epoch on dev, keeps the best, slows the rate on a plateau, and stops in time.

    It adds the dev metrics to the logs as `val_NAME`, for the callbacks after it.
    """

    def __init__(
        self,
        prepared: Prepared,
        scorer: KerasScorer,
        progress: Progress,
        checkpoint: Checkpoint | None,
    ) -> None:
        super().__init__()
        self._prepared, self._scorer = prepared, scorer
        self._progress, self._checkpoint = progress, checkpoint
        self.failure = "the dev correlation was NaN in every epoch, as all scores were the same"

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._started = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        task, dev, config = self._prepared.task, self._prepared.dev, self._prepared.config.training
        progress, optimizer = self._progress, self.model.optimizer
        seconds = time.perf_counter() - self._started
        if not math.isfinite(logs["loss"]):
            self.failure = f"the loss became NaN in epoch {epoch + 1}"
            if progress.best_epoch:
                log.warning(f"Training stopped: {self.failure}. Try a lower learning_rate.")
            self.model.stop_training = True
            return

        weights = {
            n: optimizer.average_of(w).numpy() for n, w in learnt_weights(self.model).items()
        }
        for name, variable in learnt_weights(self._scorer.model).items():
            variable.assign(weights[name])
        probabilities = self._scorer.probabilities_of_ids(dev.a, dev.b)
        metrics = task.calibrated(probabilities, dev.pairs).metrics(probabilities, dev.pairs)
        logs.update({f"val_{name}": value for name, value in metrics.items()})

        rate = float(optimizer.learning_rate.numpy())
        record = {"loss": float(logs["loss"]), "learning_rate": rate, "seconds": seconds}
        progress.history.append({"epoch": epoch + 1, **record, "dev": metrics})
        score = metrics[task.main_metric]
        if score > progress.best_score:
            progress.best_epoch, progress.best_score = epoch + 1, score
            progress.best_weights = weights
        elif progress.epochs_without_gain % config.plateau_patience == 0:
            optimizer.learning_rate = rate * config.plateau_factor
        if self._checkpoint:
            self._checkpoint.save(progress)
        log.info(
            f"Epoch {epoch + 1}: loss {logs['loss']:.4f}, dev {task.main_metric} {score:.4f}, "
            f"{seconds:.1f} s{'' if progress.epochs_without_gain else ' (best)'}"
        )
        if progress.is_finished(config):
            self.model.stop_training = True
