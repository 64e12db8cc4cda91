"""From what the user gave to everything that a training needs, with no TensorFlow.

`read_sources` reads the files, and `prepare` chooses the task and the splits, builds the vocabulary
and tokenizes. `check_data` is a dry run of the same steps.
"""

from keras_mpcnn.prepare.origins import Settings
from keras_mpcnn.prepare.preparation import DataCheck, check_data, prepare
from keras_mpcnn.prepare.prepared import Examples, Prepared
from keras_mpcnn.prepare.sources import Sources, read_sources

__all__ = [
    "DataCheck",
    "Examples",
    "Prepared",
    "Settings",
    "Sources",
    "check_data",
    "prepare",
    "read_sources",
]
