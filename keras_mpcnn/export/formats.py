"""Each format: write it, load it back, and verify what was loaded."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_mpcnn import atomic, folder
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.export.onnx_file import build_onnx
from keras_mpcnn.export.verification import Verdict, verify
from keras_mpcnn.keras_scorer import KerasScorer
from keras_mpcnn.runtime.onnx_scorer import open_session

_SAVED_MODEL_ENTRIES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


def verified_onnx(scorer: KerasScorer, real: Pairs | None = None) -> tuple[bytes, Verdict]:
    takes_text = scorer.tokenizer.runs_in_graphs
    onnx = build_onnx(scorer, takes_text).SerializeToString()
    session, names = open_session(onnx), ["score", "probabilities"]

    def engine(inputs: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(names, session.run(names, inputs), strict=True))

    return onnx, verify(engine, scorer, takes_text, real)


def export(
    scorer: KerasScorer, path: Path, format: str, real: Pairs | None = None
) -> dict[str, Any]:
    if format not in _WRITERS:
        raise InputError(f"There is no format {format!r}.\nChoose from {', '.join(_WRITERS)}.")
    _check_destination(path, format)
    with atomic.replacing(path) as draft:
        verdict = _WRITERS[format](scorer, draft, real)
        size = sum(file.stat().st_size for file in [draft, *draft.rglob("*")] if file.is_file())
    return {
        "path": str(path),
        "format": format,
        "bytes": size,
        "difference": verdict.difference,
        "texts": verdict.texts,
    }


def _check_destination(path: Path, format: str) -> None:
    if folder.is_model_file(path):
        raise InputError(
            f"{path}: this is part of a model, so it was not replaced.\nChoose a new name."
        )
    if format == "savedmodel":
        is_free = path.is_dir() and {entry.name for entry in path.iterdir()} <= _SAVED_MODEL_ENTRIES
    else:
        is_free = path.is_file()
    if path.exists() and not is_free:
        raise InputError(
            f"{path}: something else is there, so it was not replaced.\nChoose a new name."
        )


def _onnx(scorer: KerasScorer, path: Path, real: Pairs | None) -> Verdict:
    onnx, verdict = verified_onnx(scorer, real)
    path.write_bytes(onnx)
    return verdict


def _saved_model(scorer: KerasScorer, path: Path, real: Pairs | None) -> Verdict:
    from keras_mpcnn.export.saved_model import write_saved_model  # loads tensorflow-text

    takes_text = scorer.tokenizer.runs_in_graphs
    write_saved_model(scorer, path, takes_text)
    loaded = tf.saved_model.load(str(path))

    def engine(inputs: dict[str, Any]) -> dict[str, Any]:
        return loaded.signatures["serving_default"](
            **{k: tf.constant(v) for k, v in inputs.items()}
        )

    return verify(engine, scorer, takes_text, real)


_WRITERS = {"onnx": _onnx, "savedmodel": _saved_model}
