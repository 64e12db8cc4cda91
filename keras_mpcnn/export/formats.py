"""Each format: write it, load it back, and verify what was loaded."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import onnx
import tensorflow as tf

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.formatting import to_json
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.export.onnx_file import build_encoder, build_onnx
from keras_mpcnn.export.quantization import quantized
from keras_mpcnn.export.request import ExportReport, Request
from keras_mpcnn.export.verification import (
    QUANTIZED_TOLERANCE,
    TOLERANCE,
    RunExport,
    Verification,
    verify,
    verify_encoder,
)
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.runtime.onnx_engine import open_session


def verified_onnx(source: KerasModel, real: Pairs | None = None) -> tuple[bytes, Verification]:
    """The ONNX file for a model folder."""
    takes_text = source.trained.tokenizer.runs_in_graphs
    model = build_onnx(source, takes_text).whole()
    return model.SerializeToString(), verify(_onnx_engine(model), source, takes_text, real)


def export(source: KerasModel, request: Request, real: Pairs | None = None) -> ExportReport:
    """Write the file that `request` describes. It is also verified on the `real` pairs."""
    with atomic.replacing(request.path) as draft:
        verification = _WRITERS[request.format](source, request, draft, real)
        size = sum(file.stat().st_size for file in [draft, *draft.rglob("*")] if file.is_file())
        if request.vocabulary:
            task = (
                {}
                if request.is_encoder
                else source.trained.task.to_json() | {"thresholds": source.trained.thresholds}
            )
            definition = task | source.trained.tokenizer.definition()
            atomic.write(request.vocabulary, to_json(definition, indent=None))
    return {
        "path": str(request.path),
        "format": request.format,
        "bytes": size,
        "difference": verification.difference,
        "texts": verification.texts,
        "vocabulary": str(request.vocabulary) if request.vocabulary else None,
    }


def _onnx(source: KerasModel, request: Request, path: Path, real: Pairs | None) -> Verification:
    build, check = (build_encoder, verify_encoder) if request.is_encoder else (build_onnx, verify)
    file = build(source, request.takes_text, request.is_plain)

    def verified(model: onnx.ModelProto, tolerance: float) -> Verification:
        verification = check(_onnx_engine(model), source, request.takes_text, real, tolerance)
        path.write_bytes(model.SerializeToString())
        return verification

    if not request.is_quantized:
        return verified(file.whole(), TOLERANCE)
    # In float32 first: the room that rounding needs could hide a wrong graph.
    check(_onnx_engine(file.whole()), source, request.takes_text, real)
    if source.front_end.state_shapes and request.takes_text:  # those take most of the time
        try:
            fast = file.finish(quantized(file.graph, integer_products=True))
            return verified(fast, QUANTIZED_TOLERANCE)
        except InputError:
            log.warning(
                f"Computing in 8 bits moves this model's probabilities by more than "
                f"{QUANTIZED_TOLERANCE:g}, so its weights are only stored in 8 bits. The file is "
                "as small, but no faster than float32."
            )
    return verified(file.finish(quantized(file.graph, integer_products=False)), QUANTIZED_TOLERANCE)


def _onnx_engine(model: onnx.ModelProto) -> RunExport:
    session = open_session(model.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _saved_model(
    source: KerasModel, request: Request, path: Path, real: Pairs | None
) -> Verification:
    from keras_mpcnn.export.saved_model import write_saved_model  # loads tensorflow-text

    write_saved_model(source, path, request.takes_text)
    loaded = tf.saved_model.load(str(path))

    def engine(inputs: dict[str, Any]) -> dict[str, Any]:
        tensors = {name: tf.constant(values) for name, values in inputs.items()}
        return loaded.signatures["serving_default"](**tensors)

    return verify(engine, source, request.takes_text, real)


def _keras(source: KerasModel, request: Request, path: Path, real: Pairs | None) -> Verification:
    source.model.save(path)
    loaded = keras.models.load_model(path)

    def engine(inputs: dict[str, Any]) -> dict[str, Any]:
        return {"probabilities": loaded([inputs["ids_a"], inputs["ids_b"]])}

    return verify(engine, source, False, real)


def _litert(source: KerasModel, request: Request, path: Path, real: Pairs | None) -> Verification:
    from keras_mpcnn.export.litert import write_litert

    return verify(write_litert(source, path), source, False, real)


_WRITERS: dict[str, Callable[..., Verification]] = {
    "onnx": _onnx,
    "savedmodel": _saved_model,
    "keras": _keras,
    "litert": _litert,
}
