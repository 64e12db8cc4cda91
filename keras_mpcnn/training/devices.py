"""Saying which device trains, and setting TensorFlow up for it."""

import os
import shutil
import subprocess

import tensorflow as tf

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config
from keras_mpcnn.training.batches import uses_xla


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
