"""Opening an ONNX model in onnxruntime."""

import os

import onnxruntime


def open_session(content: bytes, shares_cores: bool = False) -> onnxruntime.InferenceSession:
    """`shares_cores` is for sessions that take turns: one's idle threads would slow the other."""
    options = onnxruntime.SessionOptions()
    # onnxruntime starts a thread for each core of the machine. In a container that may use only
    # some of them, those threads wait for each other, and scoring gets many times slower.
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if allowed != os.cpu_count() and "ORT_INTRA_OP_NUM_THREADS" not in os.environ:
        options.intra_op_num_threads = allowed
    if shares_cores:
        options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
