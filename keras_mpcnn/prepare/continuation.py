"""Training an existing model further: what it keeps, and what may change."""

from dataclasses import asdict, replace

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS, Config
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.presets import Options, configure
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Task

FIXED_OPTIONS = {
    *(asdict(Config().model).keys() - {"dropout", "feature_dropout", "train_vectors"}),
    *("tokenizer", "vocab_size", "unknown_rows", "unknown_std"),
}


def check_compatible(init: TrainedModel, preset: str, vectors: str, options: Options) -> None:
    own, asked = init.config.options(), init.config.with_options(options).options()
    changed = sorted(name for name in FIXED_OPTIONS if own[name] != asked[name])
    changed += ["the preset"] * (preset not in ("default", init.preset))
    changed += ["the vectors"] * (not vectors.rstrip("/").endswith((DEFAULT_VECTORS, init.vectors)))
    if changed:
        raise InputError(
            f"--init keeps the model's layers, vocabulary and vectors, so it can't change "
            f"{', '.join(changed)}.\nLeave that out, or train a new model."
        )


def check_labels(task: Task, pairs: Pairs) -> None:
    if not task.can_learn(pairs):
        raise InputError(
            f"{pairs.source}: its labels don't fit the model of --init, whose task is "
            f"{task.describe()}.\nUse its labels, or pass --task to give it a new last layer."
        )


def continued_config(init: TrainedModel, options: Options, task: Task, pairs: int | None) -> Config:
    """The model's own layers and tokens, with its preset's recipe for the task."""
    recipe = configure(init.preset, {}, task.kind, pairs).training
    data = replace(init.config.data, task=None, positive_label=None)
    return Config(init.config.model, data, recipe).with_options(options)


def first_weights(init: TrainedModel, task: Task) -> dict[str, np.ndarray]:
    afresh = ["shortlist/"]
    if task.labels != init.task.labels:
        log.info("The labels are new to the model, so its last layer starts afresh.")
        afresh += ["output/", "coverage_output/"]
    return {name: w for name, w in init.weights.items() if not name.startswith(tuple(afresh))}
