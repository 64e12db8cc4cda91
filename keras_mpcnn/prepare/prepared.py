"""All that a training needs, as plain data."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks import Task
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Examples:
    """Pairs as ids, with the distribution that each should get."""

    pairs: Pairs
    a: EncodedTexts
    b: EncodedTexts
    targets: np.ndarray

    @classmethod
    def of(cls, pairs: Pairs, targets: np.ndarray, tokenizer: Tokenizer) -> Self:
        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (pairs.text_a, pairs.text_b))
        return cls(pairs, a, b, targets)


@dataclass(frozen=True)
class Prepared:
    """Any number of models can train on this, if they agree on `config.data` and `max_tokens`."""

    preset: str
    vectors: str
    config: Config
    task: Task
    tokenizer: Tokenizer
    first_weights: dict[str, np.ndarray]  # the embedding layer's at least
    train: Examples
    dev: Examples
    test: Pairs | None
    lesson: Examples | None = None  # to go through once, before `train`
    teacher: str | None = None

    def identity(self, with_test: bool = False) -> dict[str, Any]:
        """All that decides a training's result, to be saved with it and given to `differences`."""
        splits: dict[str, Pairs | None] = {"training": self.train.pairs, "dev": self.dev.pairs}
        splits |= {"test": self.test} if with_test else {}
        data = {f"the {name} data": pairs and _digest(pairs) for name, pairs in splits.items()}
        weights = self.first_weights
        learnt = [weights[name] for name in sorted(weights) if not name.startswith("embedding/")]
        arrays = {
            "the vectors": [weights["embedding/vectors"]],
            "the model of --init": learnt,
            # Rounded, since a teacher's last digits may depend on its batches.
            "the teacher": [self.lesson.targets.mean(axis=0).round(3)] if self.lesson else [],
        }
        return (
            data
            | {name: _array_digest(own) if own else None for name, own in arrays.items()}
            | {"the teacher's pairs": self.lesson and _digest(self.lesson.pairs)}
            | self.config.options()
        )


def differences(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Where two identities differ. An option newer than the saved one was at its default then."""
    saved, current = json.loads(json.dumps([Config().options() | saved, current]))
    return [name for name, value in current.items() if saved.get(name) != value]


def _digest(pairs: Pairs) -> str:
    hasher = hashlib.sha256()
    for value in chain(pairs.text_a, pairs.text_b, pairs.labels or (), pairs.groups or ()):
        hasher.update(ascii(value).encode())
    return hasher.hexdigest()


def _array_digest(arrays: Iterable[np.ndarray]) -> str:
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(np.ascontiguousarray(array).data)
    return hasher.hexdigest()
