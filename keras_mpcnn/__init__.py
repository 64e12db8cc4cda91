"""From a file of sentence pairs to a small, fast model. Importing this loads no TensorFlow."""

from typing import TYPE_CHECKING, Any

from keras_mpcnn.config import ModelConfig
from keras_mpcnn.data import Pairs, read_pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.version import __version__ as __version__

if TYPE_CHECKING:
    from keras_mpcnn.models import build_model

__all__ = ["InputError", "Matcher", "ModelConfig", "Pairs", "build_model", "read_pairs"]


def __getattr__(name: str) -> Any:
    if name == "build_model":
        from keras_mpcnn.models import build_model

        return build_model
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
