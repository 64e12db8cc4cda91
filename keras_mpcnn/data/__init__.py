"""Files, tables and named benchmarks in, `Pairs` out."""

from keras_mpcnn.data.downloads import download
from keras_mpcnn.data.options import ReadOptions
from keras_mpcnn.data.pairs import Label, Pairs
from keras_mpcnn.data.reading import read_pairs, read_split, read_splits
from keras_mpcnn.data.scoring_inputs import stream_pairs
from keras_mpcnn.data.splits import Splits, hold_out
from keras_mpcnn.data.texts import Texts, read_texts
from keras_mpcnn.data.writing import write_table

__all__ = [
    "Label",
    "Pairs",
    "ReadOptions",
    "Splits",
    "Texts",
    "download",
    "hold_out",
    "read_pairs",
    "read_split",
    "read_splits",
    "read_texts",
    "stream_pairs",
    "write_table",
]
