"""TensorFlow's threads, which start once in a process and don't survive a fork."""

import gc
import os
from contextlib import suppress

import tensorflow as tf
from tensorflow.python.eager.context import context_safe

from keras_mpcnn._utils.forks import at_fork, never_free
from keras_mpcnn._utils.threads import thread_count
from keras_mpcnn.errors import InputError

_started_in: int | None = None  # the id of a process


def start_tensorflow() -> None:
    """Call this before TensorFlow computes anything, since that fixes its number of threads."""
    global _started_in
    if _started_in is None:
        _started_in = os.getpid()
        _limit_threads()
        at_fork(after_in_child=_keep_for_good)
    elif _started_in != os.getpid():
        raise InputError(
            "This needs TensorFlow, which would hang in a process that was forked after using it. "
            "Scoring and saving work here, but training, explain and export don't.\n"
            'Start such workers with multiprocessing.get_context("spawn").'
        )


def _keep_for_good() -> None:
    """A child would abort as it freed TensorFlow's context, or collected a traced function."""
    never_free(context_safe())
    gc.freeze()


def _limit_threads() -> None:
    """TensorFlow would count the machine's cores, whatever the quota."""
    pools = tf.config.threading
    with suppress(RuntimeError):  # the application has already run TensorFlow
        if not pools.get_intra_op_parallelism_threads():  # or it has chosen a number
            pools.set_intra_op_parallelism_threads(thread_count("TF_NUM_INTRAOP_THREADS"))
        if not pools.get_inter_op_parallelism_threads():
            pools.set_inter_op_parallelism_threads(thread_count("TF_NUM_INTEROP_THREADS"))
