"""Where training runs: one device, every local GPU, or the machines that TF_CONFIG lists."""

import os
from functools import cache

import tensorflow as tf

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError
from keras_mpcnn.training.batches import Batches


def choose_strategy() -> tf.distribute.Strategy:
    """The strategy in whose scope the caller is, or else the one that uses all that is there."""
    return tf.distribute.get_strategy() if tf.distribute.has_strategy() else _default_strategy()


@cache  # a process can join a cluster only once
def _default_strategy() -> tf.distribute.Strategy:
    if os.environ.get("TF_CONFIG"):
        try:
            strategy = tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError, RuntimeError) as error:
            raise InputError(
                f"TF_CONFIG: the cluster could not be joined ({error}).\nIt must be JSON with a "
                '"cluster" and this machine\'s "task", and TensorFlow must not have run yet.'
            ) from error
    elif len(tf.config.list_logical_devices("GPU")) > 1:
        strategy = tf.distribute.MirroredStrategy()
    else:
        return tf.distribute.get_strategy()
    log.info(f"Training on {strategy.num_replicas_in_sync} devices.")
    return strategy


def distributed_steps(
    strategy: tf.distribute.Strategy, batches: Batches, first_epoch: int
) -> object:
    """Every machine plans the same steps, and builds the shares of its own devices."""
    replicas = strategy.num_replicas_in_sync
    if replicas == 1:
        return batches.dataset(first_epoch, 1, [0])

    def local_shares(context: tf.distribute.InputContext) -> tf.data.Dataset:
        local = replicas // context.num_input_pipelines
        first = context.input_pipeline_id * local
        return batches.dataset(first_epoch, replicas, range(first, first + local))

    return strategy.distribute_datasets_from_function(local_shares)
