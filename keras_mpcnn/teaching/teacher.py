"""The two kinds of teacher: a hub model that embeds texts, and a user's function."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.errors import InputError

Embed = Callable[[Sequence[str]], np.ndarray]


class Teacher(ABC):
    name: str
    embed: Embed | None = None  # to find near texts by, if it can
    _pairs_at_a_time: int

    def scores(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        """Higher is a better match, on any scale."""
        scores = np.empty(len(text_a))
        with progress(total=len(scores), desc="The teacher scores", unit=" pairs") as bar:
            for start in range(0, len(scores), self._pairs_at_a_time):
                part = slice(start, start + self._pairs_at_a_time)
                scores[part] = self._score(text_a[part], text_b[part])
                bar.update(len(scores[part]))
        if len(scores) > 1 and np.ptp(scores) == 0:
            raise InputError(
                f"The teacher gave all {len(scores):,} pairs the score {scores[0]:g}, so there is "
                "nothing to learn from it.\nCheck the teacher, and that the texts differ."
            )
        return scores

    @abstractmethod
    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray: ...

    @abstractmethod
    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray: ...


def open_teacher(teacher: Any) -> Teacher:
    if isinstance(teacher, str | os.PathLike):
        return _EncoderTeacher(os.fspath(teacher))
    if callable(teacher):
        return _FunctionTeacher(teacher)
    raise InputError(
        f"The teacher is a {type(teacher).__name__}.\n"
        "Give a hub model's name or folder, or a function from a list of (a, b) to their scores."
    )


class _EncoderTeacher(Teacher):
    _pairs_at_a_time = 16_384

    def __init__(self, name: str) -> None:
        from keras_mpcnn.teaching.encoder import Encoder

        self.name = Path(name).resolve().name if Path(name).exists() else name
        self.embed = self._embed = Encoder(name).embed

    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        return np.einsum("ij,ij->i", *np.split(self._embed([*text_a, *text_b]), 2))

    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        return scores.clip(0, 1)


class _FunctionTeacher(Teacher):
    name = "a function"
    _pairs_at_a_time = 1024

    def __init__(self, function: Callable[[list[tuple[str, str]]], Any]) -> None:
        self._function = function

    def _score(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        pairs = list(zip(text_a, text_b, strict=True))
        given = self._function(pairs)
        try:
            scores = np.asarray(given, np.float64).reshape(len(pairs))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The teacher was given {len(pairs):,} pairs, and gave {given!r:.60}.\n"
                "It must give one number for each pair."
            ) from error
        if not np.isfinite(scores).all():
            a, b = pairs[np.isfinite(scores).argmin()]
            raise InputError(
                f"The teacher gave no finite score for {a!r:.60} and {b!r:.60}.\nHave it give one."
            )
        return scores

    def from_0_to_1(self, scores: np.ndarray) -> np.ndarray:
        """Scores that leave that range are stretched onto it, and the others stay as they are."""
        low, high = min(scores.min(), 0), max(scores.max(), 1)
        return (scores - low) / (high - low)
