"""The batches of each training step. They depend only on the seed and the epoch's number."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import tensorflow as tf

from keras_mpcnn.config import Config, ModelConfig
from keras_mpcnn.jobs.ranking import sample_group
from keras_mpcnn.layers.holistic_convolution import trains_compiled
from keras_mpcnn.runtime.scorer import CachedInputs
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.training.loss import loss_inputs

# Rows are sorted by length only within this many batches, which keeps each batch's makeup random.
_BATCHES_PER_POOL = 20
# Memory grows with the square of a text's length, so a batch is halved as texts double beyond this.
_TOKENS_IN_A_FULL_BATCH = 256


@dataclass(frozen=True)
class Unit:
    """Rows that go to one device together. The two arrays differ for made-up negatives."""

    rows_a: np.ndarray
    rows_b: np.ndarray


def uses_xla(config: Config) -> bool:
    """Parts of the per-dimension convolution are compiled, whatever the option `xla` says."""
    return config.training.xla or config.model.per_dim_filters > 0


def _has_compiled_filters(model: ModelConfig) -> bool:
    has_channels = model.match_channels or model.attention != "none"
    return not has_channels and trains_compiled(model.filters)


class Batches:
    """Plans each epoch's steps, and turns them into arrays.

    The model's inputs are the two texts' ids or, with `cached` states, those of `parts.head_of`.
    """

    def __init__(
        self, data: Examples, task: Task, config: Config, cached: CachedInputs | None = None
    ) -> None:
        self._data, self._config, self._cached = data, config.training, cached
        self._is_compiled = uses_xla(config) or _has_compiled_filters(config.model)
        self._targets, self._is_relevant = data.targets, data.targets[:, -1] > 0
        self._lengths = np.maximum(data.a.lengths, data.b.lengths)
        self._groups = task.training_groups(data.pairs) if self._config.groups_per_batch else None
        if self._groups is None:
            self._classes = _length_classes(self._lengths, self._config.batch_size)
        else:
            longest = np.array([self._lengths[rows].max() for rows in self._groups])
            self._classes = _length_classes(longest, self._config.groups_per_batch)
        self.steps = sum(math.ceil(len(places) / size) for places, size in self._classes)

    def dataset(self, first_epoch: int, replicas: int, local: Sequence[int]) -> tf.data.Dataset:
        """Endless steps, each as one item for each of the `local` replicas."""

        def items() -> Iterator[tuple[object, ...]]:
            for epoch in count(first_epoch):
                for shares in self.plan(epoch, replicas):
                    yield from (self._arrays(shares, replica) for replica in local)

        ids = tf.TensorSpec((None, None), tf.int32)
        loss_targets = tf.TensorSpec((None, self._targets.shape[1] + 2), tf.float32)
        inputs: tuple[tf.TensorSpec, ...] = (ids, ids)
        if self._cached:
            _, *states = self._cached(np.zeros(1, np.int64), np.zeros(1, np.int64), None)
            shapes = ((*[None] * (own.ndim - 1), own.shape[-1]) for own in states)
            inputs = (ids, *map(tf.TensorSpec, shapes, (own.dtype for own in states)))
        signature = (inputs, loss_targets, tf.TensorSpec((None,), tf.float32))
        # repeat tells TensorFlow that there is no end, which spares a check on every step.
        return (
            tf.data.Dataset.from_generator(items, output_signature=signature).repeat().prefetch(8)
        )

    def plan(self, epoch: int, replicas: int = 1) -> Iterator[list[list[Unit]]]:
        """For each step, each replica's share. The steps are the same for any number of them."""
        random = np.random.default_rng([self._config.seed, epoch])
        if self._groups is None:
            for rows in _bucketed(self._lengths, self._classes, random):
                parts = np.array_split(rows, replicas)
                yield [[Unit(part, part)] if len(part) else [] for part in parts]
        else:
            units = [self._sampled(rows, random) for rows in self._groups]
            longest = np.array([self._lengths[unit.rows_b].max() for unit in units])
            for chosen in _bucketed(longest, self._classes, random):
                yield [[units[i] for i in part] for part in np.array_split(chosen, replicas)]

    def _sampled(self, group: np.ndarray, random: np.random.Generator) -> Unit:
        """At most `group_size` of a group's rows, and some texts of other groups as negatives."""
        rows = sample_group(group, self._is_relevant, self._config.group_size, random)
        texts = self._data.pairs.text_b
        group_texts = {texts[row] for row in group}
        drawn = random.integers(len(texts), size=self._config.random_negatives)
        others = np.array([row for row in drawn if texts[row] not in group_texts], np.int64)
        return Unit(np.r_[rows, np.full(len(others), rows[0])], np.r_[rows, others])

    def _arrays(self, shares: list[list[Unit]], replica: int) -> tuple[object, ...]:
        units, everything = shares[replica], [unit for share in shares for unit in share]
        total, real = (sum(len(unit.rows_a) for unit in some) for some in (everything, units))
        # Rows of no weight fill in: an empty share would corrupt the step, and a compiler
        # should meet few shapes.
        full_share = math.ceil(self._config.batch_size / len(shares))
        size = _rounded_up(max(real, 1), full_share if self._is_compiled else 1)
        filler = np.full(size - real, everything[0].rows_a[0])
        units = [*units, Unit(filler, filler)]
        rows_a = np.concatenate([unit.rows_a for unit in units])
        rows_b = np.concatenate([unit.rows_b for unit in units])

        targets = self._targets[rows_a]
        targets[rows_a != rows_b] = np.eye(targets.shape[1])[0]
        groups = np.repeat(np.arange(len(units)), [len(unit.rows_a) for unit in units])
        rows_per_group = 0 if self._groups is None else total / len(everything)
        # Keras averages over a share and then over the replicas; this makes that the step's mean.
        weights = (np.arange(size) < real) * np.float32(size * len(shares) / total)

        a, b = self._data.a, self._data.b
        width = None
        if self._config.xla:
            width = _rounded_up(max(a.lengths[rows_a].max(), b.lengths[rows_b].max(), 1), 16)
        inputs: tuple[np.ndarray, ...]
        if self._cached:
            inputs = self._cached(rows_a, rows_b, width)
        else:
            inputs = a.padded(rows_a, width), b.padded(rows_b, width)
        return inputs, loss_inputs(targets, groups, rows_per_group), weights


def _length_classes(lengths: np.ndarray, size: int) -> list[tuple[np.ndarray, int]]:
    """The places in `lengths` that are batched together, with the size of their batches."""
    halvings = np.ceil(np.log2(np.maximum(lengths / _TOKENS_IN_A_FULL_BATCH, 1))).astype(int)
    return [(np.flatnonzero(halvings == n), max(size >> n, 1)) for n in np.unique(halvings)]


def _bucketed(
    lengths: np.ndarray, classes: list[tuple[np.ndarray, int]], random: np.random.Generator
) -> list[np.ndarray]:
    """All places in `lengths`, as shuffled batches of like length."""
    batches = []
    for places, size in classes:
        order = random.permutation(places)
        pools = np.arange(len(order)) // (size * _BATCHES_PER_POOL)
        order = order[np.lexsort((lengths[order], pools))]
        batches += np.split(order, range(size, len(order), size))
    return [batches[i] for i in random.permutation(len(batches))]


def _rounded_up(number: int, step: int) -> int:
    return math.ceil(number / step) * step
