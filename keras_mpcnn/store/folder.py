"""Reading and writing the model folder. docs/architecture.md describes the format.

It holds JSON, safetensors and ONNX, so opening one runs none of its author's code.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.arrays import smallest_exact
from keras_mpcnn._utils.formatting import to_json
from keras_mpcnn.config import Config
from keras_mpcnn.errors import InputError
from keras_mpcnn.presets import configure
from keras_mpcnn.store.destinations import check_model_destination
from keras_mpcnn.store.files import CARD, CONFIG, METRICS, ONNX, VOCABULARY, WEIGHTS
from keras_mpcnn.store.migrations.models import migrated, migrated_metrics
from keras_mpcnn.store.trained import Matching, TrainedModel
from keras_mpcnn.store.weights import LEARNED_PAIRS, Weights
from keras_mpcnn.tasks import task_from_json
from keras_mpcnn.text.hub_tokenizer import tokenizer_from_json
from keras_mpcnn.version import __version__

FORMAT_VERSION = 3
_BASELINE = "baseline/"  # the prefix of `baseline_weights`, which share the file of weights


def read_folder(path: Path) -> tuple[TrainedModel, bytes | None]:
    """The model and its ONNX file, which is None if its export had failed."""
    settings = _read_settings(path)
    files = {name: _read_checked(path, name, settings) for name in (METRICS, WEIGHTS, VOCABULARY)}
    settings, weights = migrated(settings, _unpacked_weights(files[WEIGHTS]))
    learned = weights.pop(LEARNED_PAIRS)
    baseline = {n.removeprefix(_BASELINE): w for n, w in weights.items() if n.startswith(_BASELINE)}
    trained = TrainedModel(
        preset=settings["preset"],
        vectors=settings["vectors"],
        config=Config().with_options(settings["options"]),
        task=task_from_json(settings),
        tokenizer=tokenizer_from_json(json.loads(files[VOCABULARY])),
        weights={name: w for name, w in weights.items() if not name.startswith(_BASELINE)},
        baseline_weights=baseline,
        baseline_fit=settings["baseline"],
        metrics=migrated_metrics(json.loads(files[METRICS])),
        matching=Matching(**settings["matching"]),
        transformer=settings["transformer"],
        is_untrained=settings["is_untrained"],
        own_model=settings.get("own_model"),
        revisions=settings["revisions"],
        learned=learned,
    )
    return trained, _read_checked(path, ONNX, settings) if ONNX in settings["sha256"] else None


def write_folder(path: Path, trained: TrainedModel, onnx: bytes | None, card: str) -> None:
    """Put the model at `path`. An earlier one there stays until this one is whole."""
    check_model_destination(path)
    files = {
        WEIGHTS: _packed_weights(trained),
        VOCABULARY: to_json(trained.tokenizer.to_json(), indent=None),
        **({ONNX: onnx} if onnx else {}),
        METRICS: to_json(trained.metrics),
    }
    settings: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "keras_mpcnn": __version__,
        **trained.task.to_json(),
        "preset": trained.preset,
        "vectors": trained.vectors,
        "revisions": trained.revisions,
        "transformer": trained.transformer,
        "is_untrained": trained.is_untrained,
        "own_model": trained.own_model,
        "options": trained.config.options(),
        "baseline": trained.baseline_fit,
        "matching": asdict(trained.matching),
    }
    checksums = {name: _checksum(name, content) for name, content in files.items()}
    files[CONFIG] = to_json(
        settings | {"sha256": {CONFIG: _settings_checksum(settings), **checksums}}
    )
    files[CARD] = card.encode(errors="replace")
    with atomic.replacing(path) as draft:
        draft.mkdir()
        for name, content in files.items():
            (draft / name).write_bytes(content)


def _read_settings(path: Path) -> dict[str, Any]:
    if not (path / CONFIG).is_file():
        cause = f"it has no {CONFIG}" if path.is_dir() else "there is no such folder"
        raise InputError(
            f"{path}: this is not a model folder: {cause}.\n"
            "Give the folder that `mpcnn train` or `Matcher.save` wrote."
        )
    with _reported_as_damage(path / CONFIG):
        settings = json.loads((path / CONFIG).read_bytes())
        is_newer = settings["format_version"] > FORMAT_VERSION
        if not is_newer and settings["sha256"][CONFIG] != _settings_checksum(settings):
            raise ValueError("its settings do not match their checksum")
    try:
        if is_newer:
            raise InputError(f"It has format {settings['format_version']}.")
        # The checksum holds, so what we don't know here was written by a release that does.
        configure(settings["preset"], settings["options"])
    except InputError as error:
        raise InputError(
            f"{path}: this model is from a newer release than keras-mpcnn {__version__}. "
            f"{str(error).splitlines()[0]}\nUpgrade keras-mpcnn."
        ) from error
    return settings


def _read_checked(path: Path, name: str, settings: dict[str, Any]) -> bytes:
    with _reported_as_damage(path / name):
        content = (path / name).read_bytes()
        if content.startswith(b"version https://git-lfs"):
            raise ValueError("it is a Git LFS pointer: run `git lfs pull`")
        if _checksum(name, content) != settings["sha256"][name]:
            raise ValueError(f"it does not match its checksum in {CONFIG}")
    return content


@contextmanager
def _reported_as_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        cause = str(getattr(error, "strerror", cause)).partition("\n")[0].rstrip(".")
        raise InputError(
            f"{file}: this model is damaged ({cause}).\n"
            "Copy the whole folder again from where it came, or train it again."
        ) from error


def _checksum(name: str, content: bytes) -> str:
    if name.endswith(".json"):  # git on Windows changes the line ends of text files
        content = content.replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()


def _settings_checksum(settings: dict[str, Any]) -> str:
    """The settings must fit the weights and the ONNX file, so they can't be edited alone."""
    content = {key: value for key, value in settings.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _packed_weights(trained: TrainedModel) -> bytes:
    weights = trained.weights | {_BASELINE + n: w for n, w in trained.baseline_weights.items()}
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: smallest_exact(np.asarray(w, order="C")) for name, w in weights.items()}
    return safetensors.numpy.save(arrays | {LEARNED_PAIRS: trained.learned})


def _unpacked_weights(content: bytes) -> Weights:
    stored = safetensors.numpy.load(content).items()
    return {n: w.astype(np.float32, copy=False) if w.dtype.kind == "f" else w for n, w in stored}
