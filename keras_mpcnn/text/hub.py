"""The files of a model on the Hugging Face hub, or of a local folder with the same layout."""

import json
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from keras_mpcnn.errors import InputError

_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"


class HubModel:
    """`source` is a folder, a hub name, or NAME@REVISION. All files come from one revision.

    `way_out` is the advice for an error, which depends on what the model was wanted for.
    """

    def __init__(self, source: str, way_out: str) -> None:
        self.is_local, self.way_out = Path(source).is_dir(), way_out
        self.name, _, revision = (source, "", "") if self.is_local else source.partition("@")
        self.revision = revision or None

    @property
    def pin(self) -> dict[str, str]:
        """The name and the commit that the files came from, for a model folder to record."""
        return {self.name: self.revision} if self.revision else {}

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.name}: {cause}.\n{self.way_out}")

    def has(self, filename: str) -> bool:
        return self._local_file(filename) is not None or filename in self._remote_files

    def file(self, filename: str) -> Path:
        """The file on this machine, which is downloaded to the hub's cache if need be."""
        path = self._local_file(filename) or self._download(filename)
        if not self.is_local:  # the cache names each snapshot's folder after its commit
            self.revision = path.parents[filename.count("/")].name
        return path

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

    def _local_file(self, filename: str) -> Path | None:
        if self.is_local:
            return path if (path := Path(self.name, filename)).is_file() else None

        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, filename, revision=self.revision)
        return Path(cached) if isinstance(cached, str) else None

    def _download(self, filename: str) -> Path:
        if self.is_local:
            raise self.refusal(f"this folder has no {filename}")

        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.name, filename, revision=self.revision))
        except Exception as error:  # the hub's client lets its HTTP library's errors through
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"{self.name}: there is no such file or folder, and {filename} of a hub model by "
                f"that name could not be downloaded ({cause})\nCheck the name and the connection. "
                f"{self.way_out}"
            ) from error

    @cached_property
    def _remote_files(self) -> list[str]:
        if self.is_local:
            return []

        from huggingface_hub import list_repo_files

        try:
            return list_repo_files(self.name, revision=self.revision)
        except Exception:  # offline, what an earlier run put in the cache is all that there is
            return []
