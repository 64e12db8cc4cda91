"""From `Prepared` data to a trained model: `train` runs the epochs, and `finish` measures it."""

from keras_mpcnn.training.finishing import finish
from keras_mpcnn.training.run import DivergedError, Run, train

__all__ = ["DivergedError", "Run", "finish", "train"]
