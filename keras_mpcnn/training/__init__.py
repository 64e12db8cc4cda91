"""From `Prepared` data to a trained model."""

from keras_mpcnn.training.run import DivergedError, Run, train

__all__ = ["DivergedError", "Run", "train"]
