"""One training, from the starting weights to those of the best epoch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras

from keras_mpcnn._utils.formatting import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.workers import is_chief
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.tensorflow_runtime import start_tensorflow
from keras_mpcnn.modeling.weights import assign_weights, count_parameters
from keras_mpcnn.prepare import Examples, Prepared
from keras_mpcnn.store.trained import PRETRAINED
from keras_mpcnn.training.callbacks import ProgressBar, Validation
from keras_mpcnn.training.checkpoint import Checkpoint
from keras_mpcnn.training.cross_validation import cross_validate
from keras_mpcnn.training.devices import set_up_device
from keras_mpcnn.training.model_pair import ModelPair
from keras_mpcnn.training.start import completed
from keras_mpcnn.training.state import TrainingState
from keras_mpcnn.training.warm_start import has_a_good_start


class DivergedError(InputError):
    """No epoch gave a usable model."""


def train(
    prepared: Prepared,
    checkpoint_path: Path | None = None,
    resume: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> KerasModel:
    """Return the model of the best epoch on dev. The test set is not looked at."""
    start_tensorflow()
    if prepared.start.is_untrained:
        prepared = completed(prepared)
        return _with_record(KerasModel.restore(prepared.start), prepared, TrainingState())
    options = prepared.config.training
    keras.utils.set_random_seed(options.seed)
    set_up_device(prepared.config)
    models = ModelPair(prepared)
    folds = cross_validate(models)

    state, checkpoint = TrainingState(), None
    if checkpoint_path:
        checkpoint = Checkpoint(checkpoint_path, prepared, models.trainer.changing_variables())
        state = checkpoint.start(resume)
    state.chosen_epoch = folds.epoch if folds else None
    notes: dict[str, Any] = {"resumed_from_epoch": state.epochs} if state.epochs else {}

    validation = Validation(models, state, checkpoint if is_chief() else None)
    if not state.epochs:
        if has_a_good_start(models.prepared):
            validation.measure_start()
        if prepared.distillation:
            _distill(models, prepared.distillation)
    if not state.is_finished(options):
        epochs = range(state.epochs, options.epochs or options.max_epochs)
        examples = models.with_more_pairs(prepared.train, prepared.dev.pairs)
        models.run_epochs(examples, epochs, [ProgressBar(), validation, *callbacks])
    if not state.best_weights:
        lower_rate = setting("learning_rate", float(f"{min(options.learning_rate / 10, 1e-3):g}"))
        raise DivergedError(
            f"Training gave no model: {validation.failure}.\nLower the rate, as with {lower_rate}, "
            "and check that the texts differ."
        )
    if not state.best_epoch:
        log.info("No epoch beat the starting model, so that is the one that is kept.")

    assign_weights(models.kept.model, state.best_weights, allow_missing=True)
    if folds:
        models.kept.out_of_fold = folds.examples, folds.probabilities
        notes["cross_validation"] = folds.summary()
    return _with_record(models.kept, models.prepared, state, notes)


def _distill(models: ModelPair, examples: Examples) -> None:
    """Train for one epoch on the teacher's pairs."""
    log.info(f"Learning {len(examples.pairs):,} pairs from the teacher, then the labels.")
    config = models.prepared.config
    config = config.with_options({"batch_size": max(config.training.batch_size, 64)})
    models.run_epochs(examples, range(1), [ProgressBar("The teacher's pairs")], config)
    models.trainer.optimizer.restart(models.trainer.trainable_weights)


def _with_record(
    model: KerasModel, prepared: Prepared, state: TrainingState, notes: dict[str, Any] | None = None
) -> KerasModel:
    """Put the best weights, and the history that led to them, into the model's plain data."""
    start = prepared.start
    changed = {n: start.weights[n] for n in state.best_weights if n.startswith(PRETRAINED)}
    metrics = {
        "task": prepared.task.name,
        "parameters": count_parameters(model.model),
        "best_epoch": state.best_epoch,
        "teacher": prepared.teacher,
        **(notes or {}),
        **({"start": state.start} if state.start else {}),
        "history": state.history,
    }
    model.trained = replace(
        start,
        weights=start.weights | state.best_weights,
        baseline_weights=changed | start.baseline_weights,
        metrics=without_nan(metrics),
    )
    return model
