"""One training, from the starting weights to those of the best epoch."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import keras

from keras_mpcnn._utils.json_values import without_nan
from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.workers import is_chief
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.weights import assign_weights, count_parameters
from keras_mpcnn.prepare import Examples, Prepared
from keras_mpcnn.training.allocator import KeepFreedMemory
from keras_mpcnn.training.batches import Batches
from keras_mpcnn.training.callbacks import ProgressBar, Validation
from keras_mpcnn.training.checkpoint import Checkpoint
from keras_mpcnn.training.devices import set_up_device
from keras_mpcnn.training.distribution import choose_strategy, distributed_steps
from keras_mpcnn.training.state import TrainingState
from keras_mpcnn.training.trainer import Trainer, build_trainer


class DivergedError(InputError):
    """No epoch gave a usable model."""


def train(
    prepared: Prepared,
    checkpoint_path: Path | None = None,
    resume: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> KerasModel:
    """Return the model of the best epoch on dev. The test set is not looked at."""
    options, strategy = prepared.config.training, choose_strategy()
    keras.utils.set_random_seed(options.seed)
    set_up_device(prepared.config)

    # The trainer may be mirrored and in low precision. The model to keep is neither.
    kept = KerasModel.start(prepared.start)
    with strategy.scope():
        trainer = build_trainer(prepared)

    state, checkpoint = TrainingState(), None
    if checkpoint_path:
        checkpoint = Checkpoint(checkpoint_path, prepared, trainer.changing_variables())
        state = checkpoint.start(resume)
    resumed = {"resumed_from_epoch": state.epochs} if state.epochs else {}

    validation = Validation(kept, prepared.dev, state, checkpoint if is_chief() else None)
    if prepared.distillation and not state.epochs:
        _distill(trainer, prepared.distillation, prepared)
    if not state.is_finished(options):
        batches = Batches(prepared.train, prepared.task, prepared.config)
        trainer.fit(
            distributed_steps(strategy, batches, state.epochs),
            steps_per_epoch=batches.steps,
            initial_epoch=state.epochs,
            epochs=options.epochs or options.max_epochs,
            callbacks=[KeepFreedMemory(), ProgressBar(), validation, *callbacks],
            shuffle=False,
            verbose=0,
        )
    if not state.best_weights:
        lower_rate = setting("learning_rate", float(f"{min(options.learning_rate / 10, 1e-3):g}"))
        raise DivergedError(
            f"Training gave no model: {validation.failure}.\nLower the rate, as with {lower_rate}, "
            "and check that the texts differ."
        )

    assign_weights(kept.model, state.best_weights, allow_missing=True)
    start, changed = prepared.start, state.best_weights.keys()
    pretrained = {n: start.weights[n] for n in changed if n.startswith("embedding/")}
    kept.trained = replace(
        start,
        weights=start.weights | state.best_weights,
        baseline_weights=pretrained | start.baseline_weights,
        metrics={
            "task": prepared.task.name,
            "parameters": count_parameters(kept.model),
            "best_epoch": state.best_epoch,
            "teacher": prepared.teacher,
            **resumed,
            "history": without_nan(state.history),
        },
    )
    return kept


def _distill(trainer: Trainer, examples: Examples, prepared: Prepared) -> None:
    """Train for one epoch on the teacher's pairs."""
    log.info(f"Learning {len(examples.pairs):,} pairs from the teacher, then the labels.")
    batch_size = max(prepared.config.training.batch_size, 64)
    batches = Batches(
        examples, prepared.task, prepared.config.with_options({"batch_size": batch_size})
    )
    trainer.fit(
        distributed_steps(trainer.distribute_strategy, batches, 0),
        steps_per_epoch=batches.steps,
        callbacks=[KeepFreedMemory(), ProgressBar("The teacher's pairs")],
        shuffle=False,
        verbose=0,
    )
    trainer.optimizer.restart(trainer.trainable_weights)
