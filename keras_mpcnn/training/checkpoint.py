"""The state after the last finished epoch, in one file, from which training goes on exactly."""

import json
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.prepare.fingerprint import differences, fingerprint
from keras_mpcnn.training.state import TrainingState
from keras_mpcnn.version import __version__


class Checkpoint:
    def __init__(self, path: Path, prepared: Prepared, variables: Sequence[keras.Variable]) -> None:
        self._path, self._prepared, self._variables = path, prepared, variables
        self._fingerprint = fingerprint(prepared) | {"the version of keras-mpcnn": __version__}

    def save(self, state: TrainingState) -> None:
        arrays = {f"state/{i}": variable.numpy() for i, variable in enumerate(self._variables)}
        arrays |= {f"best/{name}": values for name, values in state.best_weights.items()}
        record = [self._fingerprint, state.history, state.best_epoch, state.best_score, state.start]
        arrays = {name: np.asarray(values) for name, values in arrays.items()}
        atomic.write(self._path, safetensors.numpy.save(arrays, {"record": json.dumps(record)}))

    def start(self, resume: bool) -> TrainingState:
        """Restore the saved state if resuming. Any other file at the path is never replaced."""
        if not self._path.exists():
            if resume:
                log.info("No epoch had finished, so training starts from the beginning.")
            return TrainingState()
        try:
            with safe_open(self._path, "numpy") as file:
                saved, history, best_epoch, best_score, start = json.loads(
                    file.metadata()["record"]
                )
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._path}: the checkpoint belongs here, and this is damaged or something "
                f"else ({error}).\nMove it away or delete it."
            ) from error
        if not resume:
            log.warning(
                f"{self._path} holds an unfinished run, which this one will replace. To go on with "
                f"that one, stop now and pass {argument('resume', True)}."
            )
            return TrainingState()
        if changed := differences(saved, self._fingerprint, self._prepared):
            raise InputError(
                f"{self._path}: can't resume, because this run differs from the interrupted one "
                f"in: {', '.join(changed)}.\nGive the same data and options, or leave out "
                f"{argument('resume', True)} to start again."
            )
        for i, variable in enumerate(self._variables):
            variable.assign(arrays[f"state/{i}"])
        best = {n.removeprefix("best/"): v for n, v in arrays.items() if n.startswith("best/")}
        log.info(f"Resuming after epoch {len(history)}.")
        return TrainingState(history, best_epoch, best_score, best, start)
