"""Opening an ONNX model in onnxruntime."""

import os
from pathlib import Path

import onnxruntime

from keras_mpcnn._utils.threads import thread_count


def scoring_threads() -> int:
    return thread_count("ORT_INTRA_OP_NUM_THREADS")


def open_session(
    content: bytes | Path, shares_cores: bool = False, single_threaded: bool = False
) -> onnxruntime.InferenceSession:
    """`shares_cores` is for sessions that take turns: one's idle threads would slow the other.

    Unless it is `single_threaded`, keep a session in a `PerProcess`, so that it survives a fork.
    """
    options = onnxruntime.SessionOptions()
    # onnxruntime starts a thread for each core of the machine. In a container that may use only
    # some of them, those threads wait for each other, and scoring gets many times slower.
    if (threads := 1 if single_threaded else scoring_threads()) != os.cpu_count():
        options.intra_op_num_threads = threads
    if shares_cores:
        options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
