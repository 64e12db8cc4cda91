"""The steps of preparation, in order. Every fault of the input shows here, before any training."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self, TypedDict

import numpy as np

from keras_mpcnn._utils.messages import collected_warnings, log
from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs, Splits
from keras_mpcnn.data.options import ColumnNames
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs import Job, choose_job
from keras_mpcnn.jobs.pairs import TrainingRequest
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.prepare import Settings
from keras_mpcnn.prepare.origins import ContinuedModel, NewModel, Origin
from keras_mpcnn.presets import Options
from keras_mpcnn.store.trained import Matching, TrainedModel
from keras_mpcnn.tasks import Task
from keras_mpcnn.teaching import distillation
from keras_mpcnn.teaching.distillation import ExcludedPairs
from keras_mpcnn.teaching.teacher import Teacher
from keras_mpcnn.text.alphabet import known_scripts
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.readability import MULTILINGUAL_VECTORS, way_to_read_more
from keras_mpcnn.text.tokenizer import Tokenizer

# With the default vectors STS-B and WikiQA have 2% of such words, and a French sample 25%.
_POORLY_COVERED_SHARE = 0.15


@dataclass(frozen=True)
class Prepared:
    """Tokenized train and dev sets, and a starting model. Tuning trials share one."""

    job: Job
    start: TrainedModel  # it has the pretrained weights, and training draws the others
    train: Examples
    dev: Examples
    test: Pairs | None
    distillation: Examples | None = None  # teacher-scored pairs, trained on for one epoch first
    teacher: str | None = None  # its name, for the record
    init: TrainedModel | None = None  # the earlier model that `start` was made from
    # The front end's cache, which the first training fills and later trials reuse.
    states: TokenStates | None = None

    @property
    def config(self) -> Config:
        return self.start.config

    @property
    def task(self) -> Task:
        return self.start.task

    @property
    def frozen_states(self) -> TokenStates | None:
        """The cache, unless training changes what is in it."""
        return None if self.config.model.train_vectors else self.states

    def with_options(self, options: Options) -> Self:
        """The same data with other options. They must not be ones that shaped the data."""
        return replace(self, start=replace(self.start, config=self.config.with_options(options)))


class DataCheck(TypedDict):
    """What `Matcher.check` returns."""

    rows: int
    task: str | None  # None if no task could be detected
    description: str | None  # the task in words, with its labels
    columns: dict[str, Any]  # the column that was chosen for each role
    warnings: list[str]


def prepare(sources: Sources, settings: Settings) -> Prepared:
    """Turn what the user gave into tokenized examples and a model to start from."""
    if sources.unlabelled:
        unlabelled = ExcludedPairs(sources.dev, sources.test).removed_from(sources.unlabelled)
        sources = replace(sources, unlabelled=unlabelled)
    job = _job(_origin(sources, settings))
    origin = _origin(sources, replace(settings, options={**job.options, **settings.options}))
    front_end = _front_end(origin, job)
    states = front_end.new_states("float16")
    splits = job.splits(front_end, states)

    start, teacher = front_end.trained, sources.teacher
    train, dev = _examples(splits.train, start), _examples(splits.dev, start)
    _warn_of_unreadable_texts(train, start.tokenizer, job)
    taught = None
    if teacher and sources.has_labels:
        taught = _taught(sources, teacher, front_end, splits)
    start = replace(
        start,
        config=origin.config(job.task, len(splits.train)) if splits.train else start.config,
        matching=Matching(_columns(sources, job), answers=job.answers),
        revisions={**start.revisions, **(teacher.revisions if teacher else {})},
    )
    name = teacher.name if teacher else None
    return Prepared(job, start, train, dev, splits.test, taught, name, sources.init, states)


def check_data(read: Callable[[], Sources], settings: Settings) -> DataCheck:
    """A dry run of `prepare`. What would stop a training, once the data is read, is a warning."""
    task = None
    with collected_warnings() as warnings:
        sources = read()
        try:
            origin = _origin(sources, settings)
            task = (job := _job(origin)).task
            start = _front_end(origin, job).trained
            task, train = start.task, Examples.of(job.draft.train, np.empty(0), start.tokenizer)
            _warn_of_unreadable_texts(train, start.tokenizer, job)
        except InputError as error:
            warnings.append(" ".join(str(error).splitlines()))
    return {
        "rows": len(sources.train),
        "task": task.name if task else None,
        "description": task.describe() if task else None,
        "columns": dict(sources.train.columns),
        "warnings": warnings,
    }


def _origin(sources: Sources, settings: Settings) -> Origin:
    if sources.init:
        return ContinuedModel(sources, settings, sources.init)
    return NewModel(sources, settings)


def _job(origin: Origin) -> Job:
    return choose_job(
        TrainingRequest(origin.sources, origin.data_options, origin.task, origin.config)
    )


def _front_end(origin: Origin, job: Job) -> FrontEnd:
    return front_end_of(job.start(front_end_of(origin.model(job))))


def _examples(pairs: Pairs | None, start: TrainedModel) -> Examples:
    assert pairs is not None
    targets = start.task.targets(pairs) if pairs else np.empty((0, len(start.task.labels)))
    return Examples.of(pairs, targets, start.tokenizer)


def _taught(sources: Sources, teacher: Teacher, front_end: FrontEnd, splits: Splits) -> Examples:
    start, unlabelled = front_end.trained, sources.unlabelled
    if isinstance(unlabelled, Pairs) and sources.dev is None:
        unlabelled = ExcludedPairs(splits.dev).removed_from(unlabelled)
    embed, most = front_end.word_embedder.embed, start.config.data.teacher_pairs
    pairs, targets = distillation.pairs_with_soft_targets(
        teacher, embed, start.task, splits, unlabelled, most
    )
    return Examples.of(pairs, targets, start.tokenizer)


def _columns(sources: Sources, job: Job) -> ColumnNames:
    """The columns to remember. Those of a file from `suggest` say nothing of the user's tables."""
    columns = {**sources.train.columns, **job.columns}
    is_suggested = [columns.get("text_a"), columns.get("text_b")] == ["text_a", "text_b"]
    return sources.init.matching.columns if sources.init and is_suggested else columns


def _warn_of_unreadable_texts(train: Examples, tokenizer: Tokenizer, job: Job) -> None:
    if cut := train.a.cut + train.b.cut:
        log.warning(
            f"{cut:,} of {2 * len(train.pairs):,} training texts are cut to {tokenizer.max_tokens} "
            f"tokens. {way_to_read_more(tokenizer)}"
        )
    if job.has_records:  # no vocabulary covers names and codes, which are compared by spelling
        return
    if (share := _poorly_covered_share(train.pairs, tokenizer)) > _POORLY_COVERED_SHARE:
        log.warning(
            f"The vectors don't cover {share:.0%} of the words. For text that is not English, pass "
            f"the multilingual ones: {argument('vectors', MULTILINGUAL_VECTORS)}"
        )


def _poorly_covered_share(pairs: Pairs, tokenizer: Tokenizer) -> float:
    """A word is covered poorly if it is hashed, or falls into many pieces of a letter or two."""
    sample = slice(None, None, 1 + len(pairs) // 5000)
    texts = chain(pairs.text_a[sample], pairs.text_b[sample])
    words = Counter(
        word
        for text in texts
        for word in tokenizer.alphabet.split(text[:2000])
        if word[0].isalpha()
    )

    is_english = known_scripts(tokenizer.pieces) == {"LATIN"}  # other scripts have short pieces

    def is_poor(word: str) -> bool:
        ids = tokenizer.encode_word(word)
        is_in_bits = is_english and len(ids) > 1 and len(word) < 3 * len(ids)
        return is_in_bits or any(map(tokenizer.is_unknown, ids))

    return sum(count for word, count in words.items() if is_poor(word)) / max(words.total(), 1)
