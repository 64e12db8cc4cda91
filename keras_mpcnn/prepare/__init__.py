"""From what the user gave to everything that a training needs, with no TensorFlow.

`prepare` chooses the job, has it split the data, builds the vocabulary and tokenizes. `check_data`
is a dry run of the same steps.
"""

from keras_mpcnn.prepare.origins import Settings
from keras_mpcnn.prepare.preparation import DataCheck, Prepared, check_data, prepare

__all__ = ["DataCheck", "Prepared", "Settings", "check_data", "prepare"]
