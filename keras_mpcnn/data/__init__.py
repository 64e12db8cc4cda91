"""Files, tables and named benchmarks in, `Pairs` out.

A module is imported when one of its names is first used, since most callers need only `Pairs`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_MODULES = {
    "Label": "pairs",
    "PairStream": "streaming",
    "Pairs": "pairs",
    "ReadOptions": "options",
    "Splits": "splits",
    "Texts": "texts",
    "download": "downloads",
    "hold_out": "splits",
    "read_pairs": "reading",
    "read_split": "reading",
    "read_splits": "reading",
    "read_texts": "texts",
    "stream_pairs": "streaming",
    "write_table": "writing",
}

if TYPE_CHECKING:
    from keras_mpcnn.data.downloads import download as download
    from keras_mpcnn.data.options import ReadOptions as ReadOptions
    from keras_mpcnn.data.pairs import Label as Label
    from keras_mpcnn.data.pairs import Pairs as Pairs
    from keras_mpcnn.data.reading import read_pairs as read_pairs
    from keras_mpcnn.data.reading import read_split as read_split
    from keras_mpcnn.data.reading import read_splits as read_splits
    from keras_mpcnn.data.splits import Splits as Splits
    from keras_mpcnn.data.splits import hold_out as hold_out
    from keras_mpcnn.data.streaming import PairStream as PairStream
    from keras_mpcnn.data.streaming import stream_pairs as stream_pairs
    from keras_mpcnn.data.texts import Texts as Texts
    from keras_mpcnn.data.texts import read_texts as read_texts
    from keras_mpcnn.data.writing import write_table as write_table
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
