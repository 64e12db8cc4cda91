"""Learn what "match" means in your own pairs of texts. Importing this loads no TensorFlow.

`Matcher` is the place to start. Behind it, data flows one way through these packages:

    data       files and tables -> `Pairs` and `Texts`; writing tables
    tasks      what the labels mean: targets, scores, thresholds, metrics
    text       tokenizers, files of word vectors, hub files
    store      a trained model as plain data, its folder, and earlier formats
    runtime    scoring pairs in batches, with an ONNX file
    retrieval  the shortlist of a corpus, and its index file
    frontends  what MP-CNN reads texts through: word vectors, a bi-encoder or a cross-encoder
    teaching   teachers, and the pairs that they score
    jobs       pairs, ranking, routing, linking, deduplicating: their splits, metrics and thresholds
    prepare    what the user gave -> everything that a training needs
    ---------- scoring and preparing need nothing below this line ----------
    layers     one Keras layer to a file
    modeling   a configuration and weights <-> a Keras model
    training   batches, the loss, the optimizer, checkpoints, devices
    export     ONNX and the other formats, each verified
    report     the pages of `explain` and `report`
    tuning     searches of options, and paired studies
    sklearn    `Matcher` as scikit-learn estimators
    spark      `link` and `dedupe` for Spark DataFrames
    serve      the HTTP service, which needs no TensorFlow
    cli        one thin module to a command
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# onnxruntime reads this as it is imported. Its telemetry writes a device id, and starts a thread
# that makes a forked child hang as it exits.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
# Or TensorFlow would take all of a GPU's memory at its first use.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")

from keras_mpcnn.config import ModelConfig
from keras_mpcnn.data import Pairs, read_pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.version import __version__ as __version__

if TYPE_CHECKING:
    from keras_mpcnn.modeling.builder import build_model
    from keras_mpcnn.tuning.hypermodel import HyperModel
    from keras_mpcnn.tuning.search import tune
    from keras_mpcnn.tuning.studies import study

__all__ = [
    "HyperModel",
    "InputError",
    "Matcher",
    "ModelConfig",
    "Pairs",
    "build_model",
    "read_pairs",
    "study",
    "tune",
]

_NEEDING_KERAS = {
    "build_model": "modeling.builder",
    "HyperModel": "tuning.hypermodel",
    "study": "tuning.studies",
    "tune": "tuning.search",
}


def __getattr__(name: str) -> Any:
    if name not in _NEEDING_KERAS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEEDING_KERAS[name]}"), name)
