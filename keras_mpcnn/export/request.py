"""What kind of file is asked for, and whether it can be made and put there."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.store.destinations import check_file_destination
from keras_mpcnn.text.tokenizer import Tokenizer

FORMATS = ("onnx", "savedmodel", "keras", "litert")
_SUFFIXES = {".onnx": "onnx", ".keras": "keras", ".tflite": "litert"}
_SAVED_MODEL_ENTRIES = {"saved_model.pb", "fingerprint.pb", "variables", "assets"}


class ExportReport(TypedDict):
    """What `Matcher.export` returns."""

    path: str
    format: str
    bytes: int
    difference: float  # the largest from the Keras model, in any probability
    texts: int  # how many it was verified on
    vocabulary: str | None  # for a file that takes ids, the file that defines them


@dataclass(frozen=True)
class Request:
    path: Path
    format: str
    is_quantized: bool
    takes_text: bool
    is_encoder: bool  # it maps one text to its embedding, and scores no pair
    is_plain: bool = False  # it has only the operators that engines other than onnxruntime have

    @property
    def vocabulary(self) -> Path | None:
        """Where the tokenizer's definition goes, for a file that takes ids."""
        name = f"{self.path.resolve().stem}.vocabulary.json"
        return None if self.takes_text else self.path.parent / name


def checked_request(
    tokenizer: Tokenizer,
    path: Path,
    format: str | None = None,
    quantize: str | None = None,
    input: str | None = None,
    encoder: bool = False,
) -> Request:
    format = format or _SUFFIXES.get(path.suffix, "onnx")
    for name, value, choices in (
        ("format", format, FORMATS),
        ("quantization", quantize or "int8", ["int8"]),
        ("input", input or "text", ["text", "ids"]),
    ):
        if value not in choices:
            raise InputError(f"There is no {name} {value!r}.\nChoose from {', '.join(choices)}.")
    if format != "onnx" and (quantize or encoder):
        flag = argument("quantize") if quantize else argument("encoder", True)
        raise InputError(f"{flag} is for ONNX, not for {format}.\nLeave out one or the other.")
    if format == "keras" and path.suffix != ".keras":
        raise InputError(f"{path}: Keras opens only a name that ends in .keras.\nAdd that.")
    can_take_text = tokenizer.runs_in_graphs and format in ("onnx", "savedmodel")
    if input == "text" and not can_take_text:
        cause = f"the format {format}" if tokenizer.runs_in_graphs else "this model's tokenizer"
        raise InputError(f"With {cause}, a file can't take text.\nPass {argument('input', 'ids')}.")

    takes_text = can_take_text and input != "ids"
    request = Request(path, format, bool(quantize), takes_text, encoder, input == "ids")
    check_file_destination(path, _SAVED_MODEL_ENTRIES if format == "savedmodel" else None)
    if request.vocabulary:
        check_file_destination(request.vocabulary)
    return request
