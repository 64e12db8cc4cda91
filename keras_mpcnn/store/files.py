"""The names of the files in a model folder."""

import json
from pathlib import Path

CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
ONNX = "model.onnx"
METRICS = "metrics.json"
CARD = "README.md"
FILES = (CONFIG, WEIGHTS, VOCABULARY, ONNX, METRICS, CARD)


def holds_a_model(path: Path) -> bool:
    """Whether this is one of our model folders, whole or not."""
    try:
        return {"format_version", "keras_mpcnn"} <= set(json.loads((path / CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
