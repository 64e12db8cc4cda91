"""The model folder, read and written here alone. docs/architecture.md describes the format.

It holds JSON, safetensors and ONNX, so opening one runs none of its author's code.
"""

import hashlib
import json
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from keras_mpcnn._utils import atomic
from keras_mpcnn.config import Config
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.model_card import model_card
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import task_from_json
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.version import __version__

FORMAT_VERSION = 1

CONFIG = "config.json"
WEIGHTS = "weights.safetensors"
VOCABULARY = "vocabulary.json"
ONNX = "model.onnx"
METRICS = "metrics.json"
CARD = "README.md"
FILES = (CONFIG, WEIGHTS, VOCABULARY, ONNX, METRICS, CARD)


class ModelFolder:
    """A saved model. Each file is read, and held to its checksum, only when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not (path / CONFIG).is_file():
            cause = f"it has no {CONFIG}" if path.is_dir() else "there is no such folder"
            raise InputError(
                f"{path}: this is not a model folder: {cause}.\n"
                "Give the folder that `mpcnn train --out` or `Matcher.save` wrote."
            )
        with self._reading(CONFIG):
            self._saved = json.loads((path / CONFIG).read_bytes())
            is_newer = self._saved["format_version"] > FORMAT_VERSION
        if is_newer:
            raise InputError(
                f"{path}: this model has format {self._saved['format_version']}, which is newer "
                f"than keras-mpcnn {__version__} can read ({FORMAT_VERSION}).\nUpgrade keras-mpcnn."
            )
        with self._reading(CONFIG):
            if self._saved["sha256"][CONFIG] != _settings_checksum(self._saved):
                raise ValueError("its settings do not match their checksum")
            self.task = task_from_json(self._saved)
            self.config = Config().with_options(self._saved["options"])

    def onnx(self) -> bytes:
        return self._checked(ONNX)

    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_json(json.loads(self._checked(VOCABULARY)))

    def trained(self) -> TrainedModel:
        metrics = json.loads(self._checked(METRICS))
        stored = safetensors.numpy.load(self._checked(WEIGHTS))
        weights = {n: w.astype(np.float32) if w.dtype.kind == "f" else w for n, w in stored.items()}
        tokenizer = self.tokenizer()
        preset, vectors, baseline = (self._saved[k] for k in ("preset", "vectors", "baseline"))
        return TrainedModel(
            preset, vectors, self.config, self.task, tokenizer, weights, baseline, metrics
        )

    def _checked(self, name: str) -> bytes:
        with self._reading(name):
            content = (self.path / name).read_bytes()
            if hashlib.sha256(content).hexdigest() != self._saved["sha256"][name]:
                raise ValueError(f"it does not match its checksum in {CONFIG}")
        return content

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            cause = str(getattr(error, "strerror", cause)).partition("\n")[0].rstrip(".")
            raise InputError(
                f"{self.path / name}: this model is damaged ({cause}).\n"
                "Copy the whole folder again from where it came, or train it again."
            ) from error


def check_destination(path: Path) -> None:
    """Raise unless `path` can be written and is free, an empty folder or an earlier model."""
    if path.exists():
        names = (
            {entry.name for entry in path.iterdir()} - {".DS_Store"}
            if path.is_dir()
            else {path.name}
        )
        foreign = names - set(FILES) if _holds_a_model(path) else names
        if foreign:
            raise InputError(
                f"{path}: {min(foreign)} is there, and is no part of a model, so nothing was "
                "replaced.\nChoose a new folder, or move that away."
            )
        if Path.cwd().is_relative_to(path.resolve()):
            raise InputError(
                f"{path}: a model can't replace the current folder.\nName a new folder."
            )
    atomic.check_writable(path)


def check_replaceable(path: Path, folder_entries: Set[str] | None = None) -> None:
    """Raise unless a file may be put at `path` or, given the entries that it has, a folder."""
    if path.name in FILES and _holds_a_model(path.parent):
        raise InputError(
            f"{path}: this is part of a model, so it was not replaced.\nChoose a new name."
        )
    if folder_entries is None:
        is_free = path.is_file()
    else:
        is_free = path.is_dir() and {entry.name for entry in path.iterdir()} <= folder_entries
    if path.exists() and not is_free:
        raise InputError(
            f"{path}: something else is there, so it was not replaced.\nChoose a new name."
        )
    atomic.check_writable(path)


def write_folder(path: Path, trained: TrainedModel, onnx: bytes) -> None:
    """Put the model at `path`. An earlier one there stays until this one is whole."""
    check_destination(path)
    weights = {name: smallest_exact(values) for name, values in trained.weights.items()}
    files = {
        WEIGHTS: safetensors.numpy.save(weights),
        VOCABULARY: to_json(trained.tokenizer.to_json(), indent=None),
        ONNX: onnx,
        METRICS: to_json(trained.metrics),
    }
    config: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "keras_mpcnn": __version__,
        **trained.task.to_json(),
        "preset": trained.preset,
        "vectors": trained.vectors,
        "options": trained.config.options(),
        "baseline": trained.baseline,
    }
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    files[CONFIG] = to_json(config | {"sha256": {CONFIG: _settings_checksum(config), **checksums}})
    files[CARD] = model_card(trained).encode(errors="replace")
    with atomic.replacing(path) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)


def smallest_exact(values: np.ndarray) -> np.ndarray:
    """These values in float16 if that changes none of them, as with frozen vectors."""
    if values.dtype.kind != "f":
        return values
    with np.errstate(over="ignore"):
        half = values.astype(np.float16)
    return half if np.array_equal(half, values) else values


def to_json(value: Any, indent: int | None = 2) -> bytes:
    text = json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False)
    return text.encode(errors="backslashreplace")


def _settings_checksum(config: dict[str, Any]) -> str:
    """The settings must fit the weights and the ONNX file, so they can't be edited alone."""
    settings = {key: value for key, value in config.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def _holds_a_model(path: Path) -> bool:
    try:
        return {"format_version", "keras_mpcnn"} <= set(json.loads((path / CONFIG).read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
