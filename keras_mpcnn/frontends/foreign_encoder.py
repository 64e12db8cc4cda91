"""A sentence encoder of another family than BERT's, run from its publisher's ONNX file.

It has none of our layers, so it can only teach.
"""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.forks import PerProcess
from keras_mpcnn.frontends.bert import first_position
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.text.hub import (
    HubModel,
    pooling_of,
    prefix_of,
    require_sentence_encoder,
    tokenizer_of,
)

_KNOWN_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}
_MAX_TOKENS = 256
_BATCH = 32


class ForeignEncoder:
    """It takes the model's `sentence_embedding` if it has one, and else pools as the model says."""

    def __init__(self, hub: HubModel) -> None:
        require_sentence_encoder(hub)
        filename = "model.onnx" if hub.is_local and hub.has("model.onnx") else "onnx/model.onnx"
        files = [hub.file(filename)]
        # A large model keeps its weights in a second file.
        files += [
            hub.file(data) for data in (f"{filename}_data", f"{filename}.data") if hub.has(data)
        ]
        definition, self._tokenizer = tokenizer_of(hub)
        try:
            self._session = PerProcess(lambda: open_session(files[0]))
            session = self._session.get()
        except Exception as error:  # onnxruntime has no one class for its faults
            cause = str(error).partition("\n")[0]
            raise hub.refusal(f"it could not be loaded ({cause})") from error

        self._inputs = {value.name for value in session.get_inputs()}
        outputs = [value.name for value in session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if "input_ids" not in self._inputs or self._output == "logits":
            raise hub.refusal("it does not embed texts")
        if others := self._inputs - _KNOWN_INPUTS:
            raise hub.refusal(f"it needs the input {min(others)}, which we can't give")
        self._pooling = "mean" if self._output == "sentence_embedding" else pooling_of(hub)
        self._prefix = prefix_of(hub)
        self._first_position = first_position(hub)
        padding = hub.json("tokenizer.json").get("padding") or {}
        self._tokenizer.enable_padding(pad_id=padding.get("pad_id", 0))
        self._tokenizer.enable_truncation(_MAX_TOKENS)

        hasher = hashlib.sha256(json.dumps([self._pooling, self._prefix, definition]).encode())
        for path in files:
            with path.open("rb") as file:
                hasher.update(hashlib.file_digest(file, "sha256").digest())
        self.digest = hasher.hexdigest()

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, dimensions] of length 1."""
        return np.vstack(
            [self._run(texts[at : at + _BATCH]) for at in range(0, len(texts), _BATCH)]
        )

    def _run(self, texts: Sequence[str]) -> np.ndarray:
        encoded = self._tokenizer.encode_batch([self._prefix + encodable(text) for text in texts])
        ids = np.array([text.ids for text in encoded], np.int64)
        mask = np.array([text.attention_mask for text in encoded], np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.zeros_like(ids) + np.arange(ids.shape[1]) + self._first_position,
        }
        (vectors,) = self._session.get().run([self._output], {n: inputs[n] for n in self._inputs})
        if vectors.ndim == 3 and self._pooling == "first":
            vectors = vectors[:, 0]
        elif vectors.ndim == 3:
            vectors = np.einsum("ntd,nt->nd", vectors, mask.astype(np.float32))
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
