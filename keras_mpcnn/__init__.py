"""From a file of sentence pairs to a small, fast model. Importing this loads no TensorFlow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from keras_mpcnn.config import ModelConfig
from keras_mpcnn.data import Pairs, read_pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.version import __version__ as __version__

if TYPE_CHECKING:
    from keras_mpcnn.modeling.network import build_model
    from keras_mpcnn.tuning.hypermodel import HyperModel
    from keras_mpcnn.tuning.search import tune

__all__ = [
    "HyperModel",
    "InputError",
    "Matcher",
    "ModelConfig",
    "Pairs",
    "build_model",
    "read_pairs",
    "tune",
]

_NEEDING_KERAS = {
    "build_model": "modeling.network",
    "HyperModel": "tuning.hypermodel",
    "tune": "tuning.search",
}


def __getattr__(name: str) -> Any:
    if name not in _NEEDING_KERAS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEEDING_KERAS[name]}"), name)
