"""The files of a model on the Hugging Face hub, or of a local folder with the same layout."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from keras_mpcnn.errors import InputError

_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN to a token of yours"


class HubModel:
    """`source` is a folder, a hub name, or NAME@REVISION. All files come from one revision.

    `way_out` is the advice for an error, which depends on what the model was wanted for.
    """

    def __init__(self, source: str, way_out: str) -> None:
        self.is_local, self.way_out = Path(source).is_dir(), way_out
        self.name, _, revision = (source, "", "") if self.is_local else source.partition("@")
        self.revision = revision or None
        self._snapshot: Path | None = None  # its folder in the hub's cache, once a file is there

    @property
    def pin(self) -> dict[str, str]:
        """The name and the commit that the files came from, for a model folder to record."""
        return {self.name: self.revision} if self.revision else {}

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}.\n{self.way_out}")

    def has(self, filename: str) -> bool:
        """Whether the model has this file, which is then downloaded too."""
        return self._find(filename) is not None

    def file(self, filename: str) -> Path:
        """The file on this machine, which is downloaded to the hub's cache if need be."""
        if path := self._find(filename, asks_again=True):
            return path
        if self.is_local:
            raise self.refusal(f"this folder has no {filename}")
        raise self.refusal(f"there is no such folder, and no hub model by that name has {filename}")

    def json(self, filename: str, default: Any = None) -> Any:
        """A JSON file's content. With a `default`, the file may be absent."""
        if default is not None and not self.has(filename):
            return default
        path = self.file(filename)
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(
                f"{path}: this is not a whole {path.name}.\nFetch it again."
            ) from error

    def tensors(self, is_wanted: Callable[[str], bool]) -> dict[str, np.ndarray]:
        """The weights whose names are wanted, in float32, from one safetensors file or shards."""
        import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)

        filenames = {_WEIGHTS}
        if not self.has(_WEIGHTS) and self.has(_SHARDS):
            shard_of = self.json(_SHARDS)["weight_map"]
            filenames = {shard for name, shard in shard_of.items() if is_wanted(name)}
        tensors = {}
        for path in map(self.file, sorted(filenames)):
            try:
                with safe_open(path, "numpy") as weights:
                    for name in filter(is_wanted, weights.keys()):
                        tensors[name] = weights.get_tensor(name).astype(np.float32, copy=False)
            except (SafetensorError, TypeError) as error:
                raise InputError(
                    f"{path}: it could not be read ({error}).\nFetch it again."
                ) from error
        return tensors

    def _find(self, filename: str, asks_again: bool = False) -> Path | None:
        """None only if the file is known to be absent. A hub that doesn't answer is an error."""
        if self.is_local:
            return path if (path := Path(self.name, filename)).is_file() else None

        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        is_unknown = cached is None or (asks_again and not isinstance(cached, str))
        if not isinstance(found := self._download(filename) if is_unknown else cached, str):
            return None
        self._snapshot = Path(found).parents[filename.count("/")]
        self.revision = self._snapshot.name  # the cache names that folder after its commit
        return Path(found)

    def _download(self, filename: str) -> str | None:
        from huggingface_hub import errors, hf_hub_download

        try:
            return hf_hub_download(self.name, filename, revision=self.revision)
        except errors.GatedRepoError as error:
            raise InputError(
                f"{self.name}: this model is gated, and you have not been given access.\n"
                f"Accept its terms at https://huggingface.co/{self.name}, and then {_LOG_IN}."
            ) from error
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            no_model = errors.RepositoryNotFoundError, errors.RevisionNotFoundError
            if _status(error) != 404 or isinstance(error, no_model):
                raise self._failure(filename, error) from error
        if self._snapshot:
            # The hub's client notes this for runs offline, but not when a mirror has answered.
            note = self._snapshot.parents[1] / ".no_exist" / self._snapshot.name / filename
            with suppress(OSError):
                note.parent.mkdir(parents=True, exist_ok=True)
                note.touch()
        return None

    def _failure(self, filename: str, error: Exception) -> InputError:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        if self._snapshot and _status(error) not in (401, 403):
            return InputError(
                f"{self.name}: its {filename} could not be downloaded ({cause})\n"
                "Connect to the hub once, so that we know how this model is to be run. Or, if it "
                f"has all of the model's files, name the folder {self._snapshot}."
            )
        return InputError(
            f"{self.name}: there is no such file or folder, and {filename} of a hub model by "
            f"that name could not be downloaded ({cause})\nCheck the name and the connection. "
            f"For a private or gated model, {_LOG_IN}. {self.way_out}"
        )


def _status(error: BaseException | None) -> int | None:
    """The HTTP status behind an error of the hub's client, if the hub answered."""
    if error is None:
        return None
    response = getattr(error, "response", None)
    return _status(error.__cause__) if response is None else response.status_code
