"""An exported model, run by onnxruntime."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import onnxruntime

from keras_mpcnn.runtime.batching import in_batches, in_batches_of_ids
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.folder import ModelFolder
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer

CHARACTERS_PER_BATCH = 16_384


class OnnxScorer(Scorer):
    """`tokenizer` is for a file that takes ids."""

    def __init__(self, onnx: bytes, task: Task, tokenizer: Tokenizer | None = None) -> None:
        self.task = task
        self.onnx = onnx
        self._tokenizer = tokenizer

    @classmethod
    def open(cls, folder: ModelFolder) -> Self:
        takes_ids = folder.config.data.tokenizer != "standard"
        return cls(folder.onnx(), folder.task, folder.tokenizer() if takes_ids else None)

    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        classes = len(self.task.labels)
        if self._tokenizer:
            a, b = (EncodedTexts.of(texts, self._tokenizer) for texts in (text_a, text_b))
            return in_batches_of_ids(lambda a, b: self._run(ids_a=a, ids_b=b), a, b, classes)

        texts = np.array([[*map(encodable, text_a)], [*map(encodable, text_b)]], dtype=object)
        lengths = np.array([*map(max, map(len, text_a), map(len, text_b))], np.int64)
        return in_batches(
            lambda rows: self._run(text_a=texts[0, rows], text_b=texts[1, rows]),
            lengths,
            CHARACTERS_PER_BATCH,
            classes,
        )

    def _run(self, **inputs: np.ndarray) -> np.ndarray:
        return self._session.run(["probabilities"], inputs)[0]

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return open_session(self.onnx)


def open_session(onnx: bytes) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(onnx, providers=["CPUExecutionProvider"])
