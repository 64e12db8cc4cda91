"""A Keras model and its tokenizer as files for other runtimes, each verified before it is kept."""

from keras_mpcnn.export.formats import export, verified_onnx

__all__ = ["export", "verified_onnx"]
