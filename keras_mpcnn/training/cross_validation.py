"""Choosing the epoch and the threshold from all labelled pairs, when the dev set is too small."""

from dataclasses import dataclass, replace

import keras
import numpy as np

from keras_mpcnn._utils.messages import log, progress
from keras_mpcnn.data import Pairs
from keras_mpcnn.data.cells import folded
from keras_mpcnn.jobs.leaks import is_learned
from keras_mpcnn.jobs.trial_run import HeldOut
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.presets import FEW_LABELS
from keras_mpcnn.tasks import Multiclass
from keras_mpcnn.tasks.metrics import Metrics
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.model_pair import ModelPair

SMALL_DEV = 200  # pairs. Their accuracy has a standard error of 3 points
_MAX_EPOCHS = 10


@dataclass(frozen=True)
class CrossValidation:
    epoch: int  # the best one. 0 is the starting model
    metrics: Metrics
    start: Metrics | None
    held_out: HeldOut  # all labelled pairs, but for any that the starting model had learned


def cross_validate(models: ModelPair) -> CrossValidation | None:
    """Train on each fold's complement, then put the trainer back as it was. None if not needed."""
    prepared, options = models.prepared, models.prepared.config.training
    if not _is_needed(prepared):
        return None
    pooled = _pooled(prepared)
    # What the starting model has learned is trained on in every fold, and never held out.
    new = np.flatnonzero(~is_learned(prepared.init, pooled.pairs.text_a, pooled.pairs.text_b))
    examples = pooled.take(new)
    folds = _folds(examples.pairs, options.folds)
    if not all(len(rows) for rows in folds):
        return None

    epochs = options.epochs or min(options.max_epochs, _MAX_EPOCHS)
    by_epoch = np.full((1 + epochs, *examples.targets.shape), np.nan, np.float32)
    by_epoch[0] = models.predict(models.current_weights(), examples)
    for rows in progress(folds, desc="Cross-validating", unit=" folds"):
        by_epoch[1:, rows] = _held_out_by_epoch(models, pooled, new[rows], epochs)

    main, first = prepared.task.main_metric, 0 if prepared.start.has_a_head else 1
    sound = [epoch for epoch in range(first, 1 + epochs) if np.isfinite(by_epoch[epoch]).all()]
    metrics = {epoch: models.measure(by_epoch[epoch], examples) for epoch in sound}
    if not (sound := [epoch for epoch in sound if np.isfinite(metrics[epoch][main])]):
        return None  # the training itself will say what went wrong
    # A barely trained model may order the pairs as well as any, but its scores lie so close that
    # the folds' threshold would miss the final model's. So the loss decides between near ties.
    one_pair = 1.001 / len(new) * (prepared.task.kind == "binary")
    least = max(metrics[epoch][main] for epoch in sound) - one_pair
    tied = [epoch for epoch in sound if metrics[epoch][main] >= least]
    best = min(tied, key=lambda epoch: _rounded_loss(by_epoch[epoch], examples.targets))
    start = metrics.get(0)
    which = "" if len(new) == len(pooled.pairs) else " that are new to the starting model"
    log.info(
        f"Dev has only {len(prepared.dev.pairs)} pairs, so all {len(new):,}{which} were "
        f"cross-validated in {len(folds)} folds. Epoch {best} is best, with {main} "
        f"{metrics[best][main]:.4f}{f' against {start[main]:.4f} at the start' if start else ''}."
    )
    return CrossValidation(best, metrics[best], start, HeldOut(examples, by_epoch[best]))


def _rounded_loss(probabilities: np.ndarray, targets: np.ndarray) -> float:
    return round(float(-np.sum(targets * np.log(probabilities + 1e-4)) / len(targets)), 3)


def _is_needed(prepared: Prepared) -> bool:
    is_small = len(prepared.dev.pairs) < SMALL_DEV and len(prepared.train.pairs) < FEW_LABELS
    # A wrong choice costs most where there is a good start to lose, or a threshold to fit.
    matters = prepared.start.has_a_head or prepared.task.kind == "binary"
    is_cheap = not (prepared.distillation or prepared.config.model.train_vectors)
    return prepared.config.training.folds > 1 and is_small and matters and is_cheap


def _held_out_by_epoch(
    models: ModelPair, examples: Examples, rows: np.ndarray, epochs: int
) -> list[np.ndarray]:
    held_out, results = examples.take(rows), []
    rest = examples.take(np.setdiff1d(np.arange(len(examples.pairs)), rows))
    variables = models.trainer.changing_variables()
    before = [variable.numpy() for variable in variables]
    record = keras.callbacks.LambdaCallback(
        on_epoch_end=lambda *_: results.append(models.predict(models.current_weights(), held_out))
    )
    models.run_epochs(models.with_more_pairs(rest, held_out.pairs), range(epochs), [record])
    for variable, values in zip(variables, before, strict=True):
        variable.assign(values)
    return results


def _pooled(prepared: Prepared) -> Examples:
    """Train and dev as one set. Their files may spell labels and name groups differently."""
    task, parts = (
        prepared.task,
        [prepared.task.grouped(e.pairs) for e in (prepared.train, prepared.dev)],
    )
    targets = np.vstack([prepared.train.targets, prepared.dev.targets])
    labels = [label for pairs in parts for label in pairs.labels or ()]
    if isinstance(task, Multiclass):
        labels = [task.labels[index] for index in targets.argmax(axis=1)]
    pairs = Pairs(
        [text for part in parts for text in part.text_a],
        [text for part in parts for text in part.text_b],
        labels,
        source="all labelled pairs",
    )
    if all(part.groups for part in parts):
        groups = [f"{i} {group}" for i, part in enumerate(parts) for group in part.groups or ()]
        pairs = replace(pairs, groups=groups)
    return Examples.of(pairs, targets, prepared.start.tokenizer)


def _folds(pairs: Pairs, count: int) -> list[np.ndarray]:
    """Each fold's rows. A group, and the copies of a pair, stay in one fold."""
    texts = zip(map(folded, pairs.text_a), map(folded, pairs.text_b), strict=True)
    keys = pairs.groups or ["\n".join(sorted(pair)) for pair in texts]
    distinct, key_of_row = np.unique(np.array(keys, object), return_inverse=True)
    fold_of_row = (np.random.default_rng(0).permutation(len(distinct)) % count)[key_of_row]
    return [np.flatnonzero(fold_of_row == fold) for fold in range(count)]
