"""The names that a model's weights are stored by, as "layer/weight". They must never change."""

from enum import StrEnum

import numpy as np

Weights = dict[str, np.ndarray]


class Layer(StrEnum):
    """The Keras layers that other code knows by name. `Layer.OUTPUT / "bias"` names a weight.

    Give Keras the `value`, since it can't save a name that is not a plain string.
    """

    EXCERPTS = "excerpts"
    EMBEDDING = "embedding"
    TRANSFORMER = "transformer"  # the start of the name of each of its layers
    OWN = "own"  # a user's model, whose weights are numbered
    SPELLING = "spelling"
    HOLISTIC = "holistic"
    COVERAGE = "coverage"
    STATIC_COVERAGE = "coverage_static"  # of the word vectors, beside a transformer's states
    COVERAGE_HIDDEN = "coverage_hidden"
    COVERAGE_OUTPUT = "coverage_output"
    COSINE = "cosine"
    COSINE_OUTPUT = "cosine_output"
    SHORTLIST = "shortlist"  # what was fitted for search
    SHORTLIST_OUTPUT = "shortlist_output"
    SUMMARY = "summary"
    HIDDEN = "hidden"
    RENORM = "renorm"
    OUTPUT = "output"
    CALIBRATION = "calibration"
    RULES = "rules"

    def __truediv__(self, weight: str) -> str:
        return f"{self}/{weight}"


VECTORS, RARITY = Layer.EMBEDDING / "vectors", Layer.EMBEDDING / "rarity"
SPELLING, CODE_PENALTY = Layer.SPELLING / "table", Layer.RULES / "code_penalty"
HIDDEN_KERNEL, OUTPUT_BIAS = Layer.HIDDEN / "kernel", Layer.OUTPUT / "bias"
CALIBRATION, SENTENCE_MARKS = Layer.CALIBRATION / "kernel", Layer.EXCERPTS / "marks"
# Some tokens' own vectors, or a projection of a transformer's embedding.
FITTED_ROWS, FITTED_VECTORS = Layer.SHORTLIST / "rows", Layer.SHORTLIST / "vectors"
PROJECTION = Layer.SHORTLIST / "projection"
LEARNED_PAIRS = "learned_pairs"  # no weight, but in the same file

PRETRAINED = (Layer.EMBEDDING / "", Layer.TRANSFORMER)  # how the names from a source start
OUTPUT_LAYERS = (Layer.OUTPUT, Layer.COVERAGE_OUTPUT, Layer.COSINE_OUTPUT, Layer.SHORTLIST_OUTPUT)
AFTER_LOGITS = (Layer.CALIBRATION, Layer.RULES)  # no epoch trains these


def of_layers(weights: Weights, *layers: str) -> Weights:
    return {name: values for name, values in weights.items() if name.partition("/")[0] in layers}


def without_layers(weights: Weights, *layers: str) -> Weights:
    left_out = of_layers(weights, *layers)
    return {name: values for name, values in weights.items() if name not in left_out}


def fitted_word_vectors(ids: np.ndarray, vectors: np.ndarray, vocabulary_size: int) -> Weights:
    """The weights that give these tokens vectors of their own for search. Row 0 is unused."""
    rows = np.zeros(vocabulary_size, np.float32)
    rows[ids] = np.arange(1, len(ids) + 1)
    return {FITTED_ROWS: rows, FITTED_VECTORS: np.pad(vectors, [(1, 0), (0, 0)])}
