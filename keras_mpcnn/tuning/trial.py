"""One of many trainings on the same prepared data."""

from collections.abc import Sequence
from dataclasses import replace

import keras

from keras_mpcnn._utils.messages import only_progress
from keras_mpcnn.prepare.prepared import Prepared
from keras_mpcnn.presets import Options
from keras_mpcnn.training import DivergedError, Run, train


def with_options(prepared: Prepared, options: Options) -> Prepared:
    return replace(prepared, config=prepared.config.with_options(options))


def try_training(
    prepared: Prepared, callbacks: Sequence[keras.callbacks.Callback] = ()
) -> Run | None:
    """The run, or None if it diverged."""
    keras.backend.clear_session()  # it also collects the last run's graphs, which hold each other
    try:
        with only_progress():
            return train(prepared, callbacks=callbacks)
    except DivergedError:
        return None


def dev_metrics(run: Run) -> dict[str, float]:
    metrics = run.trained.metrics
    return metrics["history"][metrics["best_epoch"] - 1]["dev"]
