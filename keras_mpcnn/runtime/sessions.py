"""Opening an ONNX model in onnxruntime."""

import onnxruntime


def open_session(content: bytes, shares_cores: bool = False) -> onnxruntime.InferenceSession:
    """`shares_cores` is for sessions that take turns: one's idle threads would slow the other."""
    options = onnxruntime.SessionOptions()
    if shares_cores:
        options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
