"""The tokens that the hand-written graph has tables of. Row 0 of each table is the padding."""

import numpy as np
from onnx import TensorProto

from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.onnx_builder import GraphBuilder
from keras_mpcnn.layers.contextual_tokens import MEAN_LENGTH

FLOAT = TensorProto.FLOAT


def stored(op: GraphBuilder, table: np.ndarray, name: str = "") -> str:
    """A table of floats with a first row of zeros, in the smallest type that holds it exactly."""
    values = table.astype(np.float32)
    values[0] = 0
    whole = values.astype(np.int16)
    small = whole if np.array_equal(whole, values) else smallest_exact(values)
    return op("Cast", small, to=FLOAT, name=name)


class VocabularyRows:
    """A row for each id. onnxruntime evaluates such tables as it loads, so they cost no time."""

    slots = "ids"  # [N, L]: the row of each token

    def __init__(self, vectors: str) -> None:
        self.vectors = [vectors]  # each kind that is matched. The filters read the first

    def rows(self, op: GraphBuilder, table: np.ndarray) -> str:
        """From a value for each id to one for each row."""
        return stored(op, table)

    def spelling_rows(self, op: GraphBuilder, table: np.ndarray) -> str:
        return self.rows(op, table)

    def ids(self, op: GraphBuilder, slots: str) -> str:
        return slots


class BatchRows(VocabularyRows):
    """A row for each token of the batch, since its "states" depend on its text.

    Spelling ignores the first `skipped` tokens of each text.
    """

    def __init__(self, op: GraphBuilder, ids: str, vectors: str, skipped: int) -> None:
        is_token = op("Min", ids, np.int32(1))
        numbers = op("Reshape", op("CumSum", op("Reshape", is_token, [-1]), 0), op("Shape", ids))
        self.slots = op("Mul", numbers, is_token)
        places = op("Transpose", op("NonZero", ids))
        texts, positions = (op("Gather", places, axis, axis=1) for axis in (0, 1))
        self._ids = self._spelled = op("Pad", op("GatherND", ids, places), [1, 0])
        if skipped:
            is_skipped = op("Less", op("Pad", positions, [1, 0]), skipped)
            self._spelled = op("Where", is_skipped, np.int32(0), self._ids)

        # As `layers.ContextualTokens`.
        states = op("GatherND", "states", places)
        lengths = op("Pad", op("ReduceL2", states, [1], keepdims=0), [1, 0])
        totals = op("ReduceSum", op("Gather", lengths, self.slots), [1])
        counts = op("ReduceSum", op("Cast", is_token, to=FLOAT), [1])
        scales = op("Mul", op("Div", counts, totals), np.float32(MEAN_LENGTH))
        contextual = op("Pad", op("Mul", states, op("Gather", scales, texts)), [1, 0, 0, 0])
        self.vectors = [contextual, op("Gather", vectors, self._ids)]

    def rows(self, op: GraphBuilder, table: np.ndarray) -> str:
        return op("Gather", stored(op, table), self._ids)

    def spelling_rows(self, op: GraphBuilder, table: np.ndarray) -> str:
        return op("Gather", stored(op, table), self._spelled)

    def ids(self, op: GraphBuilder, slots: str) -> str:
        return op("Gather", self._ids, slots)
