"""How long the rest of a study will take."""

import statistics
import time
from itertools import pairwise
from typing import Any

import keras

from keras_mpcnn._utils.messages import log

_TIMED_STEPS = 10
# A run's time grows with its parameters, as if each had this many more.
_FIXED_COST = 400_000


class TimeEstimate(keras.callbacks.Callback):
    """Estimates from the first steps of the first run, and later from whole runs."""

    def __init__(self, parameters_of_runs: list[int]) -> None:
        super().__init__()
        self._pending = list(parameters_of_runs)
        self._seconds: dict[int, list[float]] = {}
        self._step_ends: list[float] | None = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self._step_ends is None:
            return
        self._step_ends.append(time.perf_counter())
        steps = self.params["steps"] * self.params["epochs"]
        if len(self._step_ends) >= min(_TIMED_STEPS, steps):
            step = statistics.median([b - a for a, b in pairwise(self._step_ends)] or [0])
            left = self._left({self._pending[0]: [step * steps]})
            log.info(
                f"Estimated time: {left} if every run takes all its epochs.",
                extra={"is_progress": True},
            )
            self._step_ends = None

    def finish(self, seconds: float) -> str:
        self._seconds.setdefault(self._pending.pop(0), []).append(seconds)
        return f"Time left: {self._left(self._seconds)}." if self._pending else "Done."

    def skip(self) -> None:
        self._pending.pop(0)

    def _left(self, seconds: dict[int, list[float]]) -> str:
        def estimate(parameters: int) -> float:
            nearest = min(seconds, key=lambda known: abs(known - parameters))
            scale = (parameters + _FIXED_COST) / (nearest + _FIXED_COST)
            return statistics.mean(seconds[nearest]) * scale

        minutes = sum(map(estimate, self._pending)) / 60
        return f"about {minutes / 60:.1f} h" if minutes > 90 else f"about {max(minutes, 1):.0f} min"
