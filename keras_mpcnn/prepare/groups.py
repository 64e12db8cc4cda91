"""Cutting large ranking groups down to size, for a model that must encode every text."""

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import setting
from keras_mpcnn.tasks import Task


def sample_group(
    rows: np.ndarray, is_relevant: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """At most `size` of a group's rows. `is_relevant` has a value for every row of the data."""
    if len(rows) <= size:
        return rows
    rows = random.permutation(rows)
    relevant = is_relevant[rows]
    # Relevant rows are scarce, so they go first, but they leave room for the others.
    first = relevant & (np.cumsum(relevant) <= max(size // 2, size - np.sum(~relevant)))
    return np.r_[rows[first], rows[~relevant]][:size]


def with_small_groups(train: Pairs, task: Task, config: Config) -> Pairs:
    """A fast model samples a large group anew in each epoch. A transformer's is sampled once."""
    groups, options = task.training_groups(train), config.training
    if not (groups and options.groups_per_batch and config.model.context_layers):
        return train
    is_relevant, random = task.targets(train)[:, -1] > 0, np.random.default_rng(0)
    samples = [sample_group(rows, is_relevant, options.group_size, random) for rows in groups]
    if len(kept := np.sort(np.concatenate(samples))) < len(train):
        log.info(
            f"Training on at most {options.group_size} rows of each group, relevant ones first, "
            f"which leaves out {len(train) - len(kept):,} of {len(train):,} rows. To encode more, "
            f"pass {setting('group_size', 'N')}."
        )
    return train.take(kept.tolist())
