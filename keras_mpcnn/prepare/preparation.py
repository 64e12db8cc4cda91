"""From a user's sources to all that training needs. Every fault of the input shows here, early."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs, Splits, Texts, hold_out
from keras_mpcnn.data.clusters import splits_of_matches, taken_as_matches
from keras_mpcnn.errors import InputError
from keras_mpcnn.prepare import continuation
from keras_mpcnn.prepare.checks import cut_texts, uncovered_text
from keras_mpcnn.prepare.prepared import Examples, Prepared
from keras_mpcnn.prepare.sources import Sources
from keras_mpcnn.presets import FEW_LABELS, Options, configure
from keras_mpcnn.tasks import Similarity, Task, detect_task
from keras_mpcnn.teaching.distillation import (
    HeldOut,
    divided,
    labelled_by_teacher,
    lesson_before_labels,
)
from keras_mpcnn.teaching.vectors import blended_vectors
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.traits import count_documents, token_traits
from keras_mpcnn.text.vocabulary import build_vocabulary

MAX_HELD_OUT = 10_000
_FROM_0_TO_1 = Similarity((0.0, 0.2, 0.4, 0.6, 0.8, 1.0))


def prepare(sources: Sources, preset: str, vectors: str, options: Options) -> Prepared:
    if sources.init:
        continuation.check_compatible(sources.init, preset, vectors, options)
    if sources.unlabelled:
        unlabelled = HeldOut(sources.dev, sources.test).removed_from(sources.unlabelled)
        sources = replace(sources, unlabelled=unlabelled)
    setup = _Setup(sources, sources.init.preset if sources.init else preset, vectors, options)
    if isinstance(sources.train, Texts) and sources.train.clusters is None:
        return _from_texts(setup, sources.train)
    return _from_pairs(setup)


@dataclass(frozen=True)
class _Setup:
    sources: Sources
    preset: str
    vectors: str
    options: Options

    def config(self, task: Task, pairs: int | None = None) -> Config:
        if self.sources.init:
            return continuation.continued_config(self.sources.init, self.options, task, pairs)
        return configure(self.preset, self.options, task.kind, pairs)

    def start(self, task: Task, train: Pairs) -> tuple[Tokenizer, dict[str, np.ndarray]]:
        """The tokenizer and the first weights. Unlabelled texts count in the vocabulary too."""
        if init := self.sources.init:
            return init.tokenizer, continuation.first_weights(init, task)
        more = self.sources.unlabelled or Pairs([], [])
        more = _side_by_side(more.texts) if isinstance(more, Texts) else more
        text_a, text_b = [*train.text_a, *more.text_a], [*train.text_b, *more.text_b]
        vocabulary = build_vocabulary(self.vectors, [*text_a, *text_b], self.config(task))
        tokenizer = vocabulary.tokenizer
        log.info(f"Vectors: {len(tokenizer.pieces):,} tokens from {self.vectors}.")
        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (text_a, text_b))
        traits = token_traits(tokenizer, count_documents(a, b, tokenizer.size), len(a))
        tables = {"vectors": vocabulary.vectors, **traits}
        if (teacher := self.sources.teacher) and teacher.embed:
            tables["vectors"] = blended_vectors(vocabulary.vectors, tokenizer, teacher.embed)
        return tokenizer, {f"embedding/{name}": table for name, table in tables.items()}

    def finish(
        self, task: Task, splits: Splits, tokenizer: Tokenizer, weights: dict[str, np.ndarray]
    ) -> Prepared:
        assert splits.dev is not None
        train, dev = (
            Examples.of(p, task.targets(p), tokenizer) for p in (splits.train, splits.dev)
        )
        cut = cut_texts(train.a.cut + train.b.cut, train.pairs, tokenizer)
        for warning in (*cut, *uncovered_text(train.pairs, tokenizer)):
            log.warning(warning)
        init, teacher, path = self.sources.init, self.sources.teacher, Path(self.vectors)
        return Prepared(
            self.preset,
            # A model is passed around, so it records no folder of its author's machine.
            init.vectors if init else path.resolve().name if path.exists() else self.vectors,
            self.config(task, len(splits.train)),
            task,
            tokenizer,
            weights,
            train,
            dev,
            splits.test,
            teacher=teacher.name if teacher else None,
        )


def _from_pairs(setup: _Setup) -> Prepared:
    sources = setup.sources
    task, splits = _task_and_splits(setup)
    if not (sources.teacher or sources.init) and len(splits.train) < FEW_LABELS:
        log.info(
            f"With only {len(splits.train):,} labelled pairs, a teacher would help: pass --teacher "
            "minilm, and any more texts of this kind as --unlabelled."
        )
    tokenizer, weights = setup.start(task, splits.train)
    prepared = setup.finish(task, splits, tokenizer, weights)
    if not sources.teacher:
        return prepared
    unlabelled = sources.unlabelled
    if isinstance(unlabelled, Pairs) and sources.dev is None:
        unlabelled = HeldOut(splits.dev).removed_from(unlabelled)
    embed, most = Embedder(tokenizer, weights).embed, prepared.config.data.teacher_pairs
    pairs, targets = lesson_before_labels(sources.teacher, embed, task, splits, unlabelled, most)
    return replace(prepared, lesson=Examples.of(pairs, targets, tokenizer))


def _task_and_splits(setup: _Setup) -> tuple[Task, Splits]:
    sources, reading = setup.sources, configure(setup.preset, setup.options).data
    keeps_task = sources.init and not (reading.task or reading.positive_label)
    if isinstance(sources.train, Pairs) and sources.train.labels is not None:
        splits = Splits(sources.train, sources.dev, sources.test)
    else:
        log.warning(taken_as_matches(sources.train))
        share = min(reading.dev_share, MAX_HELD_OUT / 3 / len(sources.train))
        splits = splits_of_matches(sources.train, sources.dev, sources.test, share)
        reading = replace(reading, task=reading.task or "classification")
    if sources.init and keeps_task:
        continuation.check_labels(task := sources.init.task, splits.train)
    else:
        task = detect_task(splits.train, reading)
    log.info(f"The task is {task.describe()}.")

    train, dev = task.grouped(splits.train), splits.dev
    if dev is None:
        # A fixed split, so that runs with different seeds are judged on the same pairs.
        train, dev = hold_out(train, min(reading.dev_share, MAX_HELD_OUT / len(train)), seed=0)
        dev = replace(dev, source=f"the part of {train.source} held out as dev")
        log.info(f"Holding out {len(dev):,} pairs as dev. To choose them yourself, pass --dev.")
    for pairs in filter(None, (dev, splits.test)):
        task.check_measurable(pairs)
    return task, Splits(train, dev, splits.test)


def _from_texts(setup: _Setup, texts: Texts) -> Prepared:
    sources, task = setup.sources, _FROM_0_TO_1
    assert sources.teacher is not None
    if (asked := setup.config(task).data.task) not in (None, task.name):
        raise InputError(
            f"{texts.source}: texts with no labels give a model of similarity, not of {asked}.\n"
            "Leave out --task."
        )
    log.info(f"There are no labels, so the task is the teacher's {task.describe()}.")
    for pairs in filter(None, (sources.dev, sources.test)):
        task.check_measurable(pairs)
    # A teacher's labels have little noise, so dev would go on improving by hairs.
    setup = replace(setup, options={"max_epochs": 4, **setup.options})
    reading = setup.config(task).data
    own, held = divided(texts, 0 if sources.dev else reading.dev_share)
    tokenizer, weights = setup.start(task, _side_by_side(own))
    embed, most = Embedder(tokenizer, weights).embed, reading.teacher_pairs
    train, dev = labelled_by_teacher(
        sources.teacher,
        embed,
        own,
        held,
        sources.unlabelled,
        HeldOut(sources.dev, sources.test),
        most,
    )
    train = replace(train, source=texts.source)
    return setup.finish(task, Splits(train, sources.dev or dev, sources.test), tokenizer, weights)


def _side_by_side(texts: Sequence[str]) -> Pairs:
    """Single texts two to a row, since a token's rarity is counted in pairs."""
    return Pairs(texts[::2], [*texts[1::2], *[""] * (len(texts) % 2)])
