"""One training, from the first weights to the best ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError
from keras_mpcnn.modeling.keras_scorer import KerasScorer
from keras_mpcnn.modeling.network import count_parameters, learnt_weights, restore_model
from keras_mpcnn.prepare.prepared import Prepared
from keras_mpcnn.search.shortlist_fitting import fit_shortlist
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.evaluation import evaluate, without_nan
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.training.allocator import KeepFreedMemory
from keras_mpcnn.training.batches import Batches
from keras_mpcnn.training.callbacks import Judge, ProgressBar
from keras_mpcnn.training.checkpoint import Checkpoint
from keras_mpcnn.training.distribution import choose_strategy, distributed_steps, is_chief
from keras_mpcnn.training.progress import Progress
from keras_mpcnn.training.trainer import Learner, build_learner


class DivergedError(InputError):
    """No epoch gave a usable model."""


@dataclass(frozen=True)
class Run:
    prepared: Prepared
    trained: TrainedModel  # its metrics hold the history, and nothing of the test set
    scorer: KerasScorer

    def finished(self) -> TrainedModel:
        """The model to keep, with its full metrics. This is the one look at the test set."""
        train, dev, test = self.prepared.train.pairs, self.prepared.dev.pairs, self.prepared.test
        results = {
            name: evaluate(
                self.trained, pairs, self.scorer.probabilities(pairs.text_a, pairs.text_b)
            )
            for name, pairs in (("dev", dev), ("test", test))
            if pairs is not None
        }

        def by_split(part: str) -> dict[str, Any]:
            return {name: result[part] for name, result in results.items()}

        metrics = {
            "data": Path(train.source).name,
            "rows": {"train": len(train), **by_split("rows")},
            **({"dev": None, "test": None} | by_split("metrics")),
            "intervals": by_split("intervals"),
            "baseline": by_split("baseline"),
        }
        probabilities = self.scorer.probabilities_of_ids(self.prepared.dev.a, self.prepared.dev.b)
        if curve := self.trained.task.precision_curve(probabilities, dev):
            metrics["precision_curve"] = curve
        weights = self.trained.weights
        if self.trained.task.cosine_weight:
            embedder = self.trained.baseline_embedder
            weights = weights | fit_shortlist(embedder, self.prepared.train, self.prepared.dev)
        return replace(self.trained, weights=weights, metrics=metrics | self.trained.metrics)


def train(
    prepared: Prepared,
    checkpoint_path: Path | None = None,
    resume: bool = False,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> Run:
    task, config, dev = prepared.task, prepared.config, prepared.dev
    strategy = choose_strategy()
    keras.utils.set_random_seed(config.training.seed)
    # On a CPU our operations are deterministic anyway. Keras refuses XLA once this is on.
    if tf.config.list_physical_devices("GPU") and not config.training.xla:
        tf.config.experimental.enable_op_determinism()

    # The learner may be mirrored and in low precision. The model to keep is neither.
    model = restore_model(config.model, prepared.first_weights, len(task.labels))
    scorer = KerasScorer(model, task, prepared.tokenizer)
    with strategy.scope():
        learner = build_learner(prepared)

    progress, checkpoint = Progress(), None
    if checkpoint_path:
        checkpoint = Checkpoint(checkpoint_path, prepared, learner.changing_variables())
        progress = checkpoint.start(resume)
    resumed = {"resumed_from_epoch": progress.epochs} if progress.epochs else {}

    judge = Judge(prepared, scorer, progress, checkpoint if is_chief() else None)
    if prepared.lesson and not progress.epochs:
        log.info(
            f"Learning {len(prepared.lesson.pairs):,} pairs from the teacher, then the labels."
        )
        plenty = config.with_options({"batch_size": max(config.training.batch_size, 64)})
        _study(learner, Batches(prepared.lesson, task, plenty))
    if not progress.is_finished(config.training):
        batches = Batches(prepared.train, task, config)
        learner.fit(
            distributed_steps(strategy, batches, progress.epochs),
            steps_per_epoch=batches.steps,
            initial_epoch=progress.epochs,
            epochs=config.training.epochs or config.training.max_epochs,
            callbacks=[KeepFreedMemory(), ProgressBar(), judge, *callbacks],
            shuffle=False,
            verbose=0,
        )
    if not progress.best_epoch:
        raise DivergedError(
            f"Training gave no model: {judge.failure}.\nLower the rate, as with --set "
            f"learning_rate={min(config.training.learning_rate / 10, 1e-3):g}, and check that the "
            "texts differ."
        )

    for name, variable in learnt_weights(model).items():
        variable.assign(progress.best_weights[name])
    weights = prepared.first_weights | progress.best_weights
    scorer.task = task = task.calibrated(scorer.probabilities_of_ids(dev.a, dev.b), dev.pairs)
    cosines = Embedder(prepared.tokenizer, weights).cosines(dev.a, dev.b)
    baseline = task.fit_baseline(cosines, dev.pairs)
    metrics = {
        "task": task.name,
        "parameters": count_parameters(model),
        "best_epoch": progress.best_epoch,
        "teacher": prepared.teacher,
        **resumed,
        "history": without_nan(progress.history),
    }
    trained = TrainedModel(
        prepared.preset,
        prepared.vectors,
        config,
        task,
        prepared.tokenizer,
        weights,
        baseline,
        metrics,
    )
    return Run(prepared, trained, scorer)


def _study(learner: Learner, lesson: Batches) -> None:
    """One pass over a teacher's pairs."""
    learner.fit(
        distributed_steps(learner.distribute_strategy, lesson, 0),
        steps_per_epoch=lesson.steps,
        callbacks=[KeepFreedMemory(), ProgressBar("The teacher's pairs")],
        shuffle=False,
        verbose=0,
    )
    learner.optimizer.restart()
