"""Each format: write it, load it back, and verify what was loaded."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import onnx
import tensorflow as tf

from keras_mpcnn._utils import atomic
from keras_mpcnn.data import Pairs
from keras_mpcnn.export.onnx_encoder import build_encoder
from keras_mpcnn.export.onnx_file import build_onnx
from keras_mpcnn.export.quantization import quantize
from keras_mpcnn.export.request import Request
from keras_mpcnn.export.verification import (
    QUANTIZED_TOLERANCE,
    Engine,
    Verdict,
    verify,
    verify_encoder,
)
from keras_mpcnn.modeling.keras_scorer import KerasScorer
from keras_mpcnn.runtime.onnx_scorer import open_session
from keras_mpcnn.store.folder import to_json
from keras_mpcnn.text.embedder import Embedder


def verified_onnx(scorer: KerasScorer, real: Pairs | None = None) -> tuple[bytes, Verdict]:
    """The file of a model folder."""
    takes_text = scorer.tokenizer.runs_in_graphs
    model = build_onnx(scorer, takes_text)
    return model.SerializeToString(), verify(_onnx_engine(model), scorer, takes_text, real)


def export(
    source: KerasScorer | Embedder, request: Request, real: Pairs | None = None
) -> dict[str, Any]:
    with atomic.replacing(request.path) as draft:
        verdict = _WRITERS[request.format](source, request, draft, real)
        size = sum(file.stat().st_size for file in [draft, *draft.rglob("*")] if file.is_file())
        if request.vocabulary:
            task = {} if isinstance(source, Embedder) else source.task.to_json()
            definition = task | source.tokenizer.definition()
            atomic.write(request.vocabulary, to_json(definition, indent=None))
    return {
        "path": str(request.path),
        "format": request.format,
        "bytes": size,
        "difference": verdict.difference,
        "texts": verdict.texts,
        "vocabulary": request.vocabulary and str(request.vocabulary),
    }


def _onnx(
    source: KerasScorer | Embedder, request: Request, path: Path, real: Pairs | None
) -> Verdict:
    check: Any
    if isinstance(source, Embedder):
        model, check = build_encoder(source, request.takes_text), verify_encoder
    else:
        model, check = build_onnx(source, request.takes_text), verify
    # In float32 first: the room that rounding needs could hide a wrong graph.
    verdict = check(_onnx_engine(model), source, request.takes_text, real)
    if request.is_quantized:
        quantize(model.graph)
        verdict = check(_onnx_engine(model), source, request.takes_text, real, QUANTIZED_TOLERANCE)
    path.write_bytes(model.SerializeToString())
    return verdict


def _onnx_engine(model: onnx.ModelProto) -> Engine:
    session = open_session(model.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _saved_model(scorer: KerasScorer, request: Request, path: Path, real: Pairs | None) -> Verdict:
    from keras_mpcnn.export.saved_model import write_saved_model  # loads tensorflow-text

    write_saved_model(scorer, path, request.takes_text)
    loaded = tf.saved_model.load(str(path))

    def engine(inputs: dict[str, Any]) -> dict[str, Any]:
        tensors = {name: tf.constant(values) for name, values in inputs.items()}
        return loaded.signatures["serving_default"](**tensors)

    return verify(engine, scorer, request.takes_text, real)


def _keras(scorer: KerasScorer, request: Request, path: Path, real: Pairs | None) -> Verdict:
    scorer.model.save(path)
    loaded = keras.models.load_model(path)

    def engine(inputs: dict[str, Any]) -> dict[str, Any]:
        return {"probabilities": loaded([inputs["ids_a"], inputs["ids_b"]])}

    return verify(engine, scorer, False, real)


def _litert(scorer: KerasScorer, request: Request, path: Path, real: Pairs | None) -> Verdict:
    from keras_mpcnn.export.litert import write_litert

    return verify(write_litert(scorer, path), scorer, False, real)


_WRITERS: dict[str, Callable[..., Verdict]] = {
    "onnx": _onnx,
    "savedmodel": _saved_model,
    "keras": _keras,
    "litert": _litert,
}
