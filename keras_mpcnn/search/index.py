"""A corpus with its vectors, and the file that saves them. docs/search.md gives the format."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.tasks import Ranking, Task

FORMAT_VERSION = 1
_VERSION = "keras_mpcnn_index"
_SPOT_CHECKS = 16  # texts that are embedded again, in a file that has no checksum of its vectors


@dataclass(frozen=True, eq=False)
class Index:
    """A corpus that is ready for `Matcher.search`. Its fields are not public."""

    texts: list[str] = field(repr=False)
    vectors: np.ndarray = field(repr=False)
    encoder: str  # the digest of the embedder that made the vectors


def cosine_weight(task: Task) -> float:
    """How much the shortlist's cosine counts in a search score, on the scale of log-odds.

    A ranking model has met mostly candidates on its query's topic, so the cosine judges the topic.
    """
    return 15.0 if isinstance(task, Ranking) else 0.0


def build_index(scorer: Scorer, texts: list[str]) -> Index:
    embedder = scorer.shortlist_embedder
    return Index(texts, embedder.embed(texts), embedder.digest)


def open_index(scorer: Scorer, texts: list[str], path: Path) -> Index:
    """The index at `path`, which is built again unless it is of this model and these texts."""
    corpus = json.dumps(texts).encode()
    metadata = {
        _VERSION: str(FORMAT_VERSION),
        "encoder": scorer.shortlist_embedder.digest,
        "corpus": hashlib.sha256(corpus).hexdigest(),
        "cosine_weight": str(cosine_weight(scorer.task)),
    }
    if path.exists():
        saved, vectors = _read(path)
        names = {"encoder": "model", "cosine_weight": "model", "corpus": "corpus"}
        if others := {name: None for key, name in names.items() if saved.get(key) != metadata[key]}:
            log.warning(
                f"{path}: this index is of another {' and '.join(others)}. Building it anew."
            )
        elif _are_intact(vectors, saved.get("vectors"), scorer, texts):
            return Index(texts, vectors, metadata["encoder"])
        else:
            log.warning(f"{path}: the vectors in this index are damaged. Building it anew.")

    atomic.check_writable(path)
    index = build_index(scorer, texts)
    arrays = {"vectors": index.vectors, "texts": np.frombuffer(corpus, np.uint8)}
    metadata["vectors"] = _checksum(index.vectors)
    atomic.write(path, safetensors.numpy.save(arrays, metadata))
    log.info(f"Saved the index in {path}.")
    return index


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
