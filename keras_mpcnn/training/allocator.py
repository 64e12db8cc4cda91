"""Telling malloc to keep freed memory, so that the next training step can reuse it."""

import ctypes
import platform
from typing import Any

import keras

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from glibc's malloc.h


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
