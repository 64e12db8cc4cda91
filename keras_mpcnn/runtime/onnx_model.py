"""A model folder's ONNX file, run by onnxruntime."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import onnxruntime

from keras_mpcnn.runtime.batching import in_batches
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.text.alphabet import encodable

CHARACTERS_PER_BATCH = 16_384


class OnnxModel:
    """Opens its session at the first use, since that takes about a second."""

    def __init__(self, trained: TrainedModel, content: bytes) -> None:
        self.trained, self.content = trained, content

    @property
    def scorer(self) -> Scorer:
        if self.trained.tokenizer.runs_in_graphs:
            return _TextScorer(self)
        return Scorer(self.trained, self.run_ids)

    def run_ids(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        return self._session.run(["probabilities"], {"ids_a": ids_a, "ids_b": ids_b})[0]

    def run_texts(self, text_a: np.ndarray, text_b: np.ndarray) -> np.ndarray:
        return self._session.run(["probabilities"], {"text_a": text_a, "text_b": text_b})[0]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(self.content)


class _TextScorer(Scorer):
    """For a file with the tokenizer in it, which is faster than the one in Python."""

    def __init__(self, model: OnnxModel) -> None:
        super().__init__(model.trained, model.run_ids)
        self._run_texts = model.run_texts

    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        texts = np.array([[*map(encodable, text_a)], [*map(encodable, text_b)]], dtype=object)
        return in_batches(
            lambda rows: self._run_texts(texts[0, rows], texts[1, rows]),
            np.array([*map(max, map(len, text_a), map(len, text_b))], np.int64),
            CHARACTERS_PER_BATCH,
            len(self.task.labels),
        )


def open_session(content: bytes) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
