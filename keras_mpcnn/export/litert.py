"""The LiteRT file, which takes ids and holds only built-in operators."""

import contextlib
import io
import tempfile
from pathlib import Path

import tensorflow as tf

from keras_mpcnn.errors import InputError
from keras_mpcnn.export.saved_model import write_saved_model
from keras_mpcnn.export.verification import RunExport
from keras_mpcnn.modeling.keras_model import KerasModel


def write_litert(source: KerasModel, path: Path) -> RunExport:
    """Write the file, and return a function that runs it, for verification."""
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ImportError as error:
        raise InputError(
            "A LiteRT file is verified by ai-edge-litert, which is not installed.\n"
            "Run: pip install ai-edge-litert"
        ) from error

    # By way of a SavedModel, which keeps the names. The converter talks on stdout.
    with tempfile.TemporaryDirectory() as saved, contextlib.redirect_stdout(io.StringIO()):
        write_saved_model(source, Path(saved), takes_text=False)
        path.write_bytes(tf.lite.TFLiteConverter.from_saved_model(saved).convert())
    runner = Interpreter(model_content=path.read_bytes()).get_signature_runner("serving_default")
    return lambda inputs: runner(**inputs)
