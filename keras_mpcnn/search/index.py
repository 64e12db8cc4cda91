"""A corpus with its vectors, and the file that saves them. docs/search.md gives the format."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.errors import InputError
from keras_mpcnn.search.rounded_vectors import RoundedVectors
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.text.embedder import Embedder

FORMAT_VERSION = 1
_VERSION = "keras_mpcnn_index"
_TEXTS_IN_CACHE = 5000  # fewer are scanned as fast in float32


@dataclass(frozen=True, eq=False)
class Index:
    texts: list[str] = field(repr=False)
    vectors: np.ndarray = field(repr=False)
    encoder: str  # the digest of the embedder that made the vectors

    def nearest(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        if len(queries) == 1 and len(self.texts) > _TEXTS_IN_CACHE:
            return self._rounded.nearest(queries, k)
        return nearest(queries, self.vectors, k)

    @cached_property
    def _rounded(self) -> RoundedVectors:
        return RoundedVectors(self.vectors)


def build_index(embedder: Embedder, texts: list[str]) -> Index:
    return Index(texts, embedder.embed(texts), embedder.digest)


def open_index(trained: TrainedModel, texts: list[str], path: Path) -> Index:
    """The index at `path`, which is made anew unless it is of this model and these texts."""
    embedder, corpus = trained.encoder, json.dumps(texts).encode()
    metadata = {
        _VERSION: str(FORMAT_VERSION),
        "encoder": embedder.digest,
        "corpus": hashlib.sha256(corpus).hexdigest(),
        "cosine_weight": str(trained.task.cosine_weight),
    }
    if path.exists():
        saved, vectors = _read(path)
        names = {"encoder": "model", "cosine_weight": "model", "corpus": "corpus"}
        if not (
            others := {name: None for key, name in names.items() if saved.get(key) != metadata[key]}
        ):
            return Index(texts, vectors, embedder.digest)
        log.warning(f"{path}: this index is of another {' and '.join(others)}. Building it anew.")

    atomic.check_writable(path)
    index = build_index(embedder, texts)
    arrays = {"vectors": index.vectors, "texts": np.frombuffer(corpus, np.uint8)}
    atomic.write(path, safetensors.numpy.save(arrays, metadata))
    log.info(f"Saved the index in {path}.")
    return index


def _read(path: Path) -> tuple[dict[str, str], np.ndarray]:
    try:
        with safe_open(path, "numpy") as file:
            is_newer = int(file.metadata()[_VERSION]) > FORMAT_VERSION
            if not is_newer:
                return file.metadata(), file.get_tensor("vectors")
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: this is not an index, or it is damaged, so it was not replaced.\n"
            "Delete it, or choose a new name."
        ) from error
    raise InputError(f"{path}: a newer keras-mpcnn wrote this.\nUpgrade, or delete it.")
