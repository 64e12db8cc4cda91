"""One training, from the starting weights to those of the best epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras

from keras_mpcnn._utils.formatting import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.workers import is_chief
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.tensorflow_runtime import start_tensorflow
from keras_mpcnn.modeling.weights import count_parameters
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.store.weights import PRETRAINED
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.callbacks import ProgressBar, Validation
from keras_mpcnn.training.checkpoint import Checkpoint
from keras_mpcnn.training.cross_validation import CrossValidation, cross_validate
from keras_mpcnn.training.devices import set_up_device
from keras_mpcnn.training.model_pair import ModelPair
from keras_mpcnn.training.start import completed
from keras_mpcnn.training.state import TrainingState


class DivergedError(InputError):
    """No epoch gave a usable model."""


@dataclass(frozen=True)
class Run:
    """A training that has ended, and is not yet calibrated or measured."""

    model: KerasModel  # with the weights of the best epoch
    record: dict[str, Any]  # its part of the model's metrics
    folds: CrossValidation | None = None


def train(
    prepared: Prepared,
    checkpoint_path: Path | None = None,
    resume: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Run:
    """Run the epochs, and keep the one that is best on dev. The test set is not looked at."""
    start_tensorflow()
    if not prepared.train.pairs:
        model = KerasModel.restore(completed(prepared).start)
        return Run(model, _record(model, prepared, TrainingState()))
    options = prepared.config.training
    keras.utils.set_random_seed(options.seed)
    set_up_device(prepared.config)
    models = ModelPair(prepared)
    folds = cross_validate(models)

    state, checkpoint = TrainingState(), None
    if checkpoint_path:
        checkpoint = Checkpoint(checkpoint_path, prepared, models.trainer.changing_variables())
        state = checkpoint.start(resume)
    if folds or not prepared.dev.pairs:
        state.chosen_epoch = folds.epoch if folds else options.epochs or options.max_epochs
    notes: dict[str, Any] = {"resumed_from_epoch": state.epochs} if state.epochs else {}

    validation = Validation(models, state, checkpoint if is_chief() else None)
    if not state.epochs:
        if models.prepared.start.has_a_head and prepared.dev.pairs:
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

    start, best = models.prepared.start, state.best_weights
    changed = {name: start.weights[name] for name in best if name.startswith(PRETRAINED)}
    trained = replace(start.with_weights(best), baseline_weights=changed | start.baseline_weights)
    model = models.kept.described_by(trained)
    return Run(model, _record(model, prepared, state) | notes, folds)


def _distill(models: ModelPair, examples: Examples) -> None:
    """Train for one epoch on the teacher's pairs."""
    log.info(f"Learning {len(examples.pairs):,} pairs from the teacher, then the labels.")
    config = models.prepared.config
    config = config.with_options({"batch_size": max(config.training.batch_size, 64)})
    models.run_epochs(examples, range(1), [ProgressBar("The teacher's pairs")], config)
    models.trainer.optimizer.restart(models.trainer.trainable_weights)


def _record(model: KerasModel, prepared: Prepared, state: TrainingState) -> dict[str, Any]:
    return without_nan(
        {
            "task": prepared.task.name,
            "parameters": count_parameters(model.model),
            "best_epoch": state.best_epoch,
            "teacher": prepared.teacher,
            **({"start": state.start} if state.start else {}),
            "history": state.history,
        }
    )
