"""The file that saves a corpus's vectors between runs. docs/search.md gives its format."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Texts
from keras_mpcnn.errors import InputError
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.store.migrations.indexes import migrated_metadata
from keras_mpcnn.text.embedder import array_digest

FORMAT_VERSION = 1
_VERSION = "keras_mpcnn_index"


def open_index(scorer: Scorer, table: Texts, path: Path) -> Retriever:
    """The index at `path`, which is built again unless it is of this model and these texts."""
    embedder, corpus = scorer.shortlist_embedder, json.dumps(table.texts).encode()
    blend = {name: str(weight) for name, weight in asdict(Blend.of(scorer.trained)).items()}
    of_model = {"encoder": embedder.digest, **blend}
    of_corpus = {"corpus": hashlib.sha256(corpus).hexdigest()}
    if path.exists():
        saved, vectors = _read(path)
        saved = migrated_metadata(saved, vectors, table.texts, scorer.trained, embedder)
        expected = {"model": of_model, "corpus": of_corpus}
        if others := [name for name, own in expected.items() if not own.items() <= saved.items()]:
            log.warning(
                f"{path}: this index is of another {' and '.join(others)}. Building it anew."
            )
        elif saved.get("vectors") == array_digest([vectors]):
            return Retriever(table, vectors, embedder.digest)
        else:
            log.warning(f"{path}: the vectors in this index are damaged. Building it anew.")

    atomic.check_writable(path)
    index = Retriever.of(embedder, table)
    arrays = {"vectors": index.vectors, "texts": np.frombuffer(corpus, np.uint8)}
    metadata = {_VERSION: str(FORMAT_VERSION), "vectors": array_digest([index.vectors])}
    metadata["shortlist"] = str(SHORTLIST * scorer.search_depth)  # for other programs
    atomic.write(path, safetensors.numpy.save(arrays, metadata | of_model | of_corpus))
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
