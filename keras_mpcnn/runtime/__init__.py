"""Scoring with an exported ONNX file. Nothing here imports TensorFlow."""

from keras_mpcnn.runtime.onnx_scorer import OnnxScorer
from keras_mpcnn.runtime.scorer import Scorer

__all__ = ["OnnxScorer", "Scorer"]
