"""A hub model that embeds texts, run by onnxruntime."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.errors import InputError
from keras_mpcnn.teaching.cache import EmbeddingCache
from keras_mpcnn.text.alphabet import encodable
from keras_mpcnn.text.hub import fetch

_SHORT_NAMES = {"minilm": "Xenova/all-MiniLM-L6-v2"}
_WAY_OUT = "Choose minilm, or a sentence encoder with onnx/model.onnx and tokenizer.json."
_MAX_TOKENS = 256
_BATCH, _SAVED_TOGETHER = 32, 1024


class Encoder:
    """It takes the model's `sentence_embedding` if it has one, and else the mean of its tokens."""

    def __init__(self, name: str) -> None:
        name = name if Path(name).is_dir() else _SHORT_NAMES.get(name, name)
        weights = Path(name, "model.onnx")
        weights = weights if weights.is_file() else fetch(name, "onnx/model.onnx", _WAY_OUT)
        definition = fetch(name, "tokenizer.json", _WAY_OUT)
        try:
            self._session = onnxruntime.InferenceSession(weights)
            self._tokenizer = Tokenizer.from_file(str(definition))
        except Exception as error:  # neither library has a class of its own for all faults
            cause = str(error).partition("\n")[0]
            raise InputError(f"{name}: it could not be loaded ({cause}).\n{_WAY_OUT}") from error

        inputs = {value.name for value in self._session.get_inputs()}
        outputs = [value.name for value in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        if "input_ids" not in inputs or self._output == "logits":
            raise InputError(
                f"{name}: it does not embed texts.\n{_WAY_OUT} In Python, a cross-encoder can "
                "teach as a function from pairs to scores."
            )
        self._inputs = inputs
        padding = json.loads(definition.read_bytes()).get("padding") or {}
        self._tokenizer.enable_padding(pad_id=padding.get("pad_id", 0))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        with weights.open("rb") as file:
            hasher = hashlib.file_digest(file, "sha256")
        hasher.update(definition.read_bytes())
        self._cache = EmbeddingCache(hasher.hexdigest())

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, dimensions] of length 1, the same whether or not they were cached."""
        distinct = list(dict.fromkeys(texts))
        known = dict(zip(distinct, self._cache.get(distinct), strict=True))
        missing = sorted((text for text in distinct if known[text] is None), key=len)
        with progress(total=len(missing), desc="The teacher reads", unit=" texts") as bar:
            for start in range(0, len(missing), _SAVED_TOGETHER):
                part = missing[start : start + _SAVED_TOGETHER]
                batches = (part[at : at + _BATCH] for at in range(0, len(part), _BATCH))
                vectors = np.vstack([*map(self.run, batches)]).astype(np.float16)
                self._cache.put(part, vectors)
                known.update(zip(part, vectors, strict=True))
                bar.update(len(part))
        return np.array([known[text] for text in texts], np.float32)

    def run(self, texts: Sequence[str]) -> np.ndarray:
        """One batch, past the cache."""
        encoded = self._tokenizer.encode_batch([*map(encodable, texts)])
        ids = np.array([text.ids for text in encoded], np.int64)
        mask = np.array([text.attention_mask for text in encoded], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        (vectors,) = self._session.run([self._output], {n: inputs[n] for n in self._inputs})
        if vectors.ndim == 3:
            vectors = np.einsum("ntd,nt->nd", vectors, mask.astype(np.float32))
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
