"""A corpus with its vectors, and the file that saves them. docs/search.md gives the format."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Texts
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.blend import Blend
from keras_mpcnn.search.hits import has_content
from keras_mpcnn.search.ngrams import NgramIndex
from keras_mpcnn.search.sparse_rows import without_sparse_rows
from keras_mpcnn.text.embedder import Embedder

FORMAT_VERSION = 1
_VERSION = "keras_mpcnn_index"
_SPOT_CHECKS = 16  # texts that are embedded again, in a file that has no checksum of its vectors


@dataclass(frozen=True, eq=False)
class Index:
    """A corpus that is ready for `Matcher.search` and `Matcher.link`. Its fields are not public."""

    table: Texts = field(repr=False)
    vectors: np.ndarray = field(repr=False)
    encoder: str  # the digest of the embedder that made the vectors

    @property
    def texts(self) -> list[str]:
        return self.table.texts

    @cached_property
    def filled(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are not empty, and their vectors."""
        rows = np.flatnonzero([*map(has_content, self.texts)])
        return rows, self.vectors if len(rows) == len(self.vectors) else self.vectors[rows]

    @cached_property
    def can_match(self) -> np.ndarray:
        """For each row, whether it says enough to be linked to."""
        return np.array([*map(has_content, without_sparse_rows(self.table).texts)], bool)

    @cached_property
    def ngrams(self) -> NgramIndex:
        return NgramIndex(self.texts)


def build_index(embedder: Embedder, table: Texts) -> Index:
    return Index(table, embedder.embed(table.texts), embedder.digest)


def open_index(scorer: Scorer, table: Texts, path: Path) -> Index:
    """The index at `path`, which is built again unless it is of this model and these texts."""
    texts, corpus = table.texts, json.dumps(table.texts).encode()
    metadata = {
        _VERSION: str(FORMAT_VERSION),
        "encoder": scorer.shortlist_embedder.digest,
        "corpus": hashlib.sha256(corpus).hexdigest(),
        **_as_metadata(Blend.of(scorer.trained)),
    }
    if path.exists():
        saved, vectors = _read(path)
        saved = _as_metadata(Blend()) | saved  # the first release wrote only cosine_weight
        names = dict.fromkeys(["encoder", *asdict(Blend())], "model") | {"corpus": "corpus"}
        if others := {name: None for key, name in names.items() if saved.get(key) != metadata[key]}:
            log.warning(
                f"{path}: this index is of another {' and '.join(others)}. Building it anew."
            )
        elif _are_intact(vectors, saved.get("vectors"), scorer, texts):
            return Index(table, vectors, metadata["encoder"])
        else:
            log.warning(f"{path}: the vectors in this index are damaged. Building it anew.")

    atomic.check_writable(path)
    index = build_index(scorer.shortlist_embedder, table)
    arrays = {"vectors": index.vectors, "texts": np.frombuffer(corpus, np.uint8)}
    metadata["vectors"] = _checksum(index.vectors)
    atomic.write(path, safetensors.numpy.save(arrays, metadata))
    log.info(f"Saved the index in {path}.")
    return index


def _as_metadata(blend: Blend) -> dict[str, str]:
    return {name: str(weight) for name, weight in asdict(blend).items()}


def _checksum(vectors: np.ndarray) -> str:
    return hashlib.sha256(vectors.tobytes()).hexdigest()


def _are_intact(
    vectors: np.ndarray, checksum: str | None, scorer: Scorer, texts: list[str]
) -> bool:
    if checksum:
        return checksum == _checksum(vectors)
    if len(vectors) != len(texts):
        return False
    not_unit = np.flatnonzero(~np.isclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3))
    rows = np.r_[not_unit, np.linspace(0, len(texts) - 1, _SPOT_CHECKS, dtype=np.int64)]
    expected = scorer.shortlist_embedder.embed([texts[row] for row in rows])
    return expected.shape == vectors[rows].shape and np.allclose(expected, vectors[rows], atol=1e-3)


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
