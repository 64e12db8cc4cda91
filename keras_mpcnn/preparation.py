"""From a user's data to all that training needs. Every fault of the input shows here, early."""

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from keras_mpcnn.checks import cut_texts, uncovered_text
from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs, ReadOptions, Splits, hold_out, read_split, read_splits
from keras_mpcnn.messages import log
from keras_mpcnn.presets import Options, configure
from keras_mpcnn.tasks import Task, detect_task
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.traits import count_documents, token_traits
from keras_mpcnn.text.vocabulary import build_vocabulary

MAX_HELD_OUT = 10_000


@dataclass(frozen=True)
class EncodedPairs:
    pairs: Pairs
    a: EncodedTexts
    b: EncodedTexts

    @classmethod
    def of(cls, pairs: Pairs, tokenizer: Tokenizer) -> Self:
        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (pairs.text_a, pairs.text_b))
        return cls(pairs, a, b)


@dataclass(frozen=True)
class Prepared:
    """Any number of models can train on this, if they agree on `config.data` and `max_tokens`."""

    preset: str
    vectors: str
    config: Config
    task: Task
    tokenizer: Tokenizer
    embedding: dict[str, np.ndarray]  # the weights of the model's embedding layer
    train: EncodedPairs
    dev: EncodedPairs
    test: Pairs | None

    def identity(self, with_test: bool = False) -> dict[str, Any]:
        """All that decides a training's result, to be saved with it and given to `differences`."""
        splits: dict[str, Pairs | None] = {"training": self.train.pairs, "dev": self.dev.pairs}
        splits |= {"test": self.test} if with_test else {}
        vectors = hashlib.sha256(self.embedding["embedding/vectors"].data).hexdigest()
        data = {f"the {name} data": pairs and _digest(pairs) for name, pairs in splits.items()}
        return data | {"the vectors": vectors} | self.config.options()


def differences(saved: dict[str, Any], current: dict[str, Any]) -> list[str]:
    """Where two identities differ. An option newer than the saved one was at its default then."""
    saved, current = json.loads(json.dumps([Config().options() | saved, current]))
    return [name for name, value in current.items() if saved.get(name) != value]


def _digest(pairs: Pairs) -> str:
    hasher = hashlib.sha256()
    for value in chain(pairs.text_a, pairs.text_b, pairs.labels or (), pairs.groups or ()):
        hasher.update(ascii(value).encode())
    return hasher.hexdigest()


def gather_splits(data: Any, dev: Any, test: Any, options: ReadOptions) -> Splits:
    """The splits that `data` brings, unless `dev` or `test` is given in their place."""
    splits = read_splits(data, options)
    return Splits(
        splits.train,
        splits.dev if dev is None else read_split(dev, "dev", options),
        splits.test if test is None else read_split(test, "test", options),
    )


def prepare(splits: Splits, preset: str, vectors: str, options: Options) -> Prepared:
    task = detect_task(splits.train, configure(preset, options).data)
    log.info(f"The task is {task.describe()}.")
    config = configure(preset, options, task.kind)

    train, dev = task.grouped(splits.train), splits.dev
    if dev is None:
        # A fixed split, so that runs with different seeds are judged on the same pairs.
        train, dev = hold_out(train, min(config.data.dev_share, MAX_HELD_OUT / len(train)), seed=0)
        dev = replace(dev, source=f"the part of {train.source} held out as dev")
        log.info(f"Holding out {len(dev):,} pairs as dev. To choose them yourself, pass --dev.")
    task.check_measurable(dev)
    if splits.test is not None:
        task.check_measurable(splits.test)

    vocabulary = build_vocabulary(vectors, chain(train.text_a, train.text_b), config)
    tokenizer = vocabulary.tokenizer
    log.info(f"Vectors: {len(tokenizer.pieces):,} tokens from {vectors}.")
    encoded = EncodedPairs.of(train, tokenizer)
    cut = encoded.a.cut + encoded.b.cut
    for warning in (*cut_texts(cut, train, tokenizer), *uncovered_text(train, tokenizer)):
        log.warning(warning)
    counts = count_documents(encoded.a, encoded.b, tokenizer.size)
    tables = {"vectors": vocabulary.vectors, **token_traits(tokenizer, counts, len(train))}
    embedding = {f"embedding/{name}": table for name, table in tables.items()}
    # A model is passed around, so it records no folder of its author's machine.
    source = Path(vectors).resolve().name if Path(vectors).exists() else vectors
    dev_encoded = EncodedPairs.of(dev, tokenizer)
    return Prepared(
        preset, source, config, task, tokenizer, embedding, encoded, dev_encoded, splits.test
    )
