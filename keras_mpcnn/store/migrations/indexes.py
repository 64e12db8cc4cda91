"""Reading an index file of an earlier release."""

from dataclasses import asdict

import numpy as np

from keras_mpcnn.store.migrations.blends import Blend
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import VECTORS, Layer
from keras_mpcnn.text.embedder import Embedder, array_digest, embedder_digest

_SPOT_CHECKS = 16


def migrated_metadata(
    saved: dict[str, str],
    vectors: np.ndarray,
    texts: list[str],
    trained: TrainedModel,
    embedder: Embedder,
) -> dict[str, str]:
    """The metadata as it would be written today, if the file is whole and this model's."""
    saved = {name: str(weight) for name, weight in asdict(Blend()).items()} | saved
    if trained.transformer and saved.get("encoder") == _digest_by_repr(trained):
        saved["encoder"] = embedder.digest
    if "vectors" not in saved and _look_intact(vectors, texts, embedder):
        saved["vectors"] = array_digest([vectors])
    return saved


def _digest_by_repr(trained: TrainedModel) -> str:
    shape = ", ".join(f"{name}={value!r}" for name, value in (trained.transformer or {}).items())
    names = sorted(
        name for name in trained.weights if name.startswith((VECTORS, Layer.TRANSFORMER))
    )
    arrays = [np.frombuffer(f"Transformer({shape})".encode(), np.uint8)]
    arrays += [*(trained.weights[name] for name in names), *trained.shortlist_weights.values()]
    return embedder_digest(trained.tokenizer, arrays)


def _look_intact(vectors: np.ndarray, texts: list[str], embedder: Embedder) -> bool:
    """The first release stored no checksum of the vectors, so some texts are embedded again."""
    if len(vectors) != len(texts):
        return False
    not_unit = np.flatnonzero(~np.isclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3))
    rows = np.r_[not_unit, np.linspace(0, len(texts) - 1, _SPOT_CHECKS, dtype=np.int64)]
    expected = embedder.embed([texts[row] for row in rows])
    return expected.shape == vectors[rows].shape and np.allclose(expected, vectors[rows], atol=1e-3)
