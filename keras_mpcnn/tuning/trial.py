"""One training run of a search or a study, and the arguments that both take."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_mpcnn._utils.formatting import without_nan
from keras_mpcnn._utils.messages import only_progress
from keras_mpcnn.data import ReadOptions
from keras_mpcnn.data.options import PairColumns
from keras_mpcnn.fitted import FittedModel
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.training import DivergedError, finish, train
from keras_mpcnn.training.run import Run


def columns_and_options(keywords: dict[str, Any]) -> tuple[ReadOptions, dict[str, Any]]:
    """Divide a function's keywords into those of `read_pairs` and the model's options."""
    columns = {name: keywords[name] for name in keywords.keys() & PairColumns.__annotations__}
    return ReadOptions(**columns), {n: v for n, v in keywords.items() if n not in columns}


def try_training(
    prepared: Prepared, callbacks: Sequence[keras.callbacks.Callback] = ()
) -> Run | None:
    """The trained model, or None if the run diverged."""
    keras.backend.clear_session()  # it also collects the last run's graphs, which hold each other
    try:
        with only_progress():
            return train(prepared, callbacks=callbacks)
    except DivergedError:
        return None


def dev_metrics(run: Run) -> dict[str, float]:
    """The metrics that chose the kept epoch: those of any cross-validation, or else of dev."""
    if run.folds and run.model.trained.config.data.strict_splits:
        return without_nan(run.folds.metrics)
    epoch = run.record["best_epoch"]
    return run.record["history"][epoch - 1]["dev"] if epoch else run.record["start"]


def trained_matcher(prepared: Prepared, **notes: Any) -> Matcher:
    """Train to the end, as `Matcher.fit` does. The `notes` go among the model's metrics."""
    model = finish(train(prepared), prepared, **notes)
    return Matcher._from_fitted(FittedModel.from_training(model, prepared.dev.pairs))
