"""Where training runs, and setting that up: the CPU, every local GPU, or TF_CONFIG's machines."""

import ctypes
import os
import platform
import shutil
import subprocess
from functools import cache
from typing import Any

import keras
import tensorflow as tf

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config
from keras_mpcnn.errors import InputError
from keras_mpcnn.training.batches import Batches, uses_xla

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h


def set_up_device(config: Config) -> None:
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        log.info("Training on the CPU.")  # whose operations are deterministic as they are
        if not tf.config.list_physical_devices("GPU") and (name := _installed_gpu()):
            log.warning(
                f"This machine has a GPU ({name}) that TensorFlow can't use. Install keras-mpcnn "
                'with its extra "gpu", which brings the CUDA libraries, and check the driver.'
            )
        return
    details = (tf.config.experimental.get_device_details(gpu) for gpu in gpus)
    log.info(f"Training on the GPU: {', '.join(d.get('device_name', 'unnamed') for d in details)}.")
    if uses_xla(config):
        # XLA's deterministic scatter, in the gradient of every gather, is many times slower.
        log.info("With XLA on a GPU, two runs with one seed may differ slightly.")
    else:
        tf.config.experimental.enable_op_determinism()


def _installed_gpu() -> str | None:
    """The name of an NVIDIA GPU, unless there is none or the user has hidden them all."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return None
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stdout.partition("\n")[0].strip() if result.returncode == 0 else None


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


class KeepFreedMemory(keras.callbacks.Callback):
    """Stops glibc from handing each large tensor back to the kernel, for the rest of the process.

    Every step would otherwise fault the same pages in again, which can take half of its time.
    """

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        # No earlier: on Python 3.11, tf.data lowers the threshold as it starts.
        if batch == 0 and platform.libc_ver()[0] == "glibc":
            mallopt = ctypes.CDLL(None).mallopt
            mallopt(_MMAP_THRESHOLD, 64 << 20)
            mallopt(_TOP_PAD, 64 << 20)
            mallopt(_TRIM_THRESHOLD, 256 << 20)
