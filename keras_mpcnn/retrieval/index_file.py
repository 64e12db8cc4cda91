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
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever
from keras_mpcnn.retrieval.vectors import VectorIndex
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.store.migrations.indexes import migrated_metadata
from keras_mpcnn.text.embedder import array_digest

FORMAT_VERSION = 1
_VERSION = "keras_mpcnn_index"


def open_index(scorer: Scorer, table: Texts, path: Path) -> Retriever:
    """The index at `path`, brought up to date. Only the texts that it lacks are embedded."""
    embedder, corpus = scorer.shortlist_embedder, json.dumps(table.texts).encode()
    blend = {name: str(weight) for name, weight in asdict(Blend.of(scorer.trained)).items()}
    of_model = {"encoder": embedder.digest, **blend}
    of_corpus = {"corpus": hashlib.sha256(corpus).hexdigest()}
    texts, vectors = _usable_rows(path, scorer, of_model) if path.exists() else ([], None)
    if vectors is not None and texts == table.texts:
        return Retriever(table, VectorIndex.of_vectors(vectors), embedder.digest)

    atomic.check_writable(path)
    rows = {text: row for row, text in enumerate(texts)}
    new = [text for text in dict.fromkeys(table.texts) if text not in rows]
    rows |= {text: row for row, text in enumerate(new, len(texts))}
    if vectors is None:
        vectors = embedder.embed(new)
    else:
        log.info(f"{path}: the corpus has changed. Embedding its {counted(len(new), 'new text')}.")
        vectors = np.vstack([vectors, embedder.embed(new)])
    vectors = vectors[[rows[text] for text in table.texts]]
    arrays = {"vectors": vectors, "texts": np.frombuffer(corpus, np.uint8)}
    metadata = {_VERSION: str(FORMAT_VERSION), "vectors": array_digest([vectors])}
    metadata["shortlist"] = str(SHORTLIST * scorer.search_depth)  # for other programs
    atomic.write(path, safetensors.numpy.save(arrays, metadata | of_model | of_corpus))
    log.info(f"Saved the index in {path}.")
    return Retriever(table, VectorIndex.of_vectors(vectors), embedder.digest)


def _usable_rows(
    path: Path, scorer: Scorer, of_model: dict[str, str]
) -> tuple[list[str], np.ndarray | None]:
    """The file's texts and their vectors, if it is whole and of this model."""
    saved, vectors, corpus = _read(path)
    has_its_texts = saved.get("corpus") == hashlib.sha256(corpus).hexdigest()
    texts = json.loads(corpus) if has_its_texts else []
    saved = migrated_metadata(saved, vectors, texts, scorer.trained, scorer.shortlist_embedder)
    if not of_model.items() <= saved.items():
        log.warning(f"{path}: this index is of another model. Building it anew.")
    elif not has_its_texts or saved.get("vectors") != array_digest([vectors]):
        log.warning(f"{path}: this index is damaged. Building it anew.")
    else:
        return texts, vectors
    return [], None


def _read(path: Path) -> tuple[dict[str, str], np.ndarray, bytes]:
    try:
        with safe_open(path, "numpy") as file:
            is_newer = int(file.metadata()[_VERSION]) > FORMAT_VERSION
            if not is_newer:
                texts = file.get_tensor("texts").tobytes()
                return file.metadata(), file.get_tensor("vectors"), texts
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: this is not an index, or it is damaged, so it was not replaced.\n"
            "Delete it, or choose a new name."
        ) from error
    raise InputError(f"{path}: a newer keras-mpcnn wrote this.\nUpgrade, or delete it.")
