"""The steps of preparation, in order. Every fault of the input shows here, before any training."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np

from keras_mpcnn._utils.messages import collected_warnings, log
from keras_mpcnn.config import Config
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.options import ColumnNames
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.prepare import checks
from keras_mpcnn.prepare.continuation import ContinuedModel
from keras_mpcnn.prepare.cosine_threshold import cosine_threshold
from keras_mpcnn.prepare.groups import with_small_groups
from keras_mpcnn.prepare.origins import NewModel, Origin, Settings, two_to_a_row
from keras_mpcnn.prepare.prepared import Examples, Prepared
from keras_mpcnn.prepare.routing import Routing, routing_of, routing_splits
from keras_mpcnn.prepare.sources import Sources
from keras_mpcnn.prepare.splitting import task_and_splits, with_dev
from keras_mpcnn.runtime.transformer_scorer import new_states, unfitted_embedder
from keras_mpcnn.store.matching import Matching
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Similarity, Task
from keras_mpcnn.teaching import distillation
from keras_mpcnn.teaching.distillation import ExcludedPairs
from keras_mpcnn.teaching.teacher import Teacher

_FROM_0_TO_1 = Similarity((0.0, 0.2, 0.4, 0.6, 0.8, 1.0))
_COSINE = Similarity((-1, 1))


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
    if isinstance(sources.train, Texts) and sources.train.clusters is None:
        if not sources.teacher:
            return _untrained(_origin(sources, settings), sources.train)
        # A teacher's labels have little noise, so dev would go on improving by hairs.
        settings = replace(settings, options={"max_epochs": 4, **settings.options})
        return _from_unlabelled_texts(_origin(sources, settings), sources.train)

    origin = _origin(sources, settings)
    routing = routing_of(sources, origin.data_options.dev_share)
    prepared = _from_labelled_pairs(origin, *task_and_splits(origin, routing))
    if routing:
        prepared = _with_own_neighbours(prepared, routing)
    if sources.teacher:
        return _with_distillation(prepared, sources, sources.teacher)
    return prepared


def check_data(read: Callable[[], Sources], settings: Settings) -> DataCheck:
    """A dry run of `prepare`. What would stop a training, once the data is read, is a warning."""
    task = None
    with collected_warnings() as warnings:
        sources = read()
        try:
            origin = _origin(sources, settings)
            if isinstance(sources.train, Texts) and sources.train.clusters is None:
                task = _untrained(origin, sources.train).task
            else:
                routing = routing_of(sources, origin.data_options.dev_share)
                task, splits = task_and_splits(origin, routing)
                _from_labelled_pairs(origin, task, splits)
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


def _from_labelled_pairs(origin: Origin, task: Task, splits: Splits) -> Prepared:
    splits = with_dev(origin, task, splits)
    splits = replace(splits, train=with_small_groups(splits.train, task, origin.config(task)))
    start = origin.model(task, origin.config(task, len(splits.train)), splits.train)
    return _tokenized(origin, start, splits)


def _with_own_neighbours(prepared: Prepared, routing: Routing) -> Prepared:
    """Pair the texts anew by the model's own shortlist, which there was no model for before."""
    start = prepared.start
    embedder = unfitted_embedder(start, prepared.states)
    splits = routing_splits(routing, prepared.test, embedder)
    train, dev = (_examples(pairs, start) for pairs in (splits.train, splits.dev))
    return replace(prepared, train=train, dev=dev, routing=routing)


def _untrained(origin: Origin, texts: Texts) -> Prepared:
    """With no labels and no teacher, a model with a transformer scores by its cosine."""
    sources, task = origin.sources, _COSINE
    config = _similarity_config(origin, task, texts)
    if sources.init:
        raise InputError(
            f"{texts.source}: it has no labels, so there is nothing to train further on.\n"
            f"Add labels or a teacher, or leave out {argument('init')}."
        )
    log.info("There are no labels, so nothing is trained: the score is the transformer's cosine.")
    start = origin.model(task, config, two_to_a_row(texts.texts))
    start = replace(start, is_untrained=True, baseline_fit=[1.0, 0.0])
    threshold = cosine_threshold(unfitted_embedder(start), texts.texts)
    start = replace(start, task=replace(task, threshold=threshold))
    nothing = Pairs([], [], source=texts.source)
    return _tokenized(origin, start, Splits(nothing, sources.dev or nothing, sources.test))


def _similarity_config(origin: Origin, task: Task, texts: Texts) -> Config:
    config = origin.config(task)
    if config.data.task not in (None, task.name):
        raise InputError(
            f"{texts.source}: texts with no labels give a model of similarity, not of "
            f"{config.data.task}.\nLeave out {argument('task')}."
        )
    for pairs in filter(None, (origin.sources.dev, origin.sources.test)):
        task.check_measurable(pairs)
    return config


def _from_unlabelled_texts(origin: Origin, texts: Texts) -> Prepared:
    """With no labels, the teacher's scores of mined pairs take their place."""
    sources, task = origin.sources, _FROM_0_TO_1
    assert sources.teacher is not None
    config = _similarity_config(origin, task, texts)
    log.info(f"There are no labels, so the task is the teacher's {task.describe()}.")
    train_texts, dev_texts = distillation.split_texts(
        texts, 0 if sources.dev else config.data.dev_share
    )
    start = origin.model(task, config, two_to_a_row(train_texts))
    train, dev = distillation.pairs_labelled_by_teacher(
        sources.teacher,
        start.static_baseline.embed,
        train_texts,
        dev_texts,
        sources.unlabelled,
        ExcludedPairs(sources.dev, sources.test),
        config.data.teacher_pairs,
    )
    start = replace(start, config=origin.config(task, len(train)))
    splits = Splits(replace(train, source=texts.source), sources.dev or dev, sources.test)
    return replace(_tokenized(origin, start, splits), teacher=sources.teacher.name)


def _with_distillation(prepared: Prepared, sources: Sources, teacher: Teacher) -> Prepared:
    start, unlabelled = prepared.start, sources.unlabelled
    if isinstance(unlabelled, Pairs) and sources.dev is None:
        unlabelled = ExcludedPairs(prepared.dev.pairs).removed_from(unlabelled)
    pairs, targets = distillation.pairs_with_soft_targets(
        teacher,
        start.static_baseline.embed,
        start.task,
        Splits(prepared.train.pairs, prepared.dev.pairs, prepared.test),
        unlabelled,
        start.config.data.teacher_pairs,
    )
    examples = Examples.of(pairs, targets, start.tokenizer)
    return replace(prepared, distillation=examples, teacher=teacher.name)


def _tokenized(origin: Origin, start: TrainedModel, splits: Splits) -> Prepared:
    train, dev = _examples(splits.train, start), _examples(splits.dev, start)
    checks.warn_of_unreadable_texts(train, start.tokenizer)
    start = replace(start, matching=Matching(_columns(origin.sources)))
    states = new_states(start, "float16") if start.transformer else None
    return Prepared(start, train, dev, splits.test, init=origin.sources.init, states=states)


def _examples(pairs: Pairs | None, start: TrainedModel) -> Examples:
    assert pairs is not None
    targets = start.task.targets(pairs) if pairs else np.empty((0, len(start.task.labels)))
    return Examples.of(pairs, targets, start.tokenizer)


def _columns(sources: Sources) -> ColumnNames:
    """The columns to remember. Those of a file from `suggest` say nothing of the user's tables."""
    columns = dict(sources.train.columns)
    is_suggested = [columns.get("text_a"), columns.get("text_b")] == ["text_a", "text_b"]
    return sources.init.matching.columns if sources.init and is_suggested else columns
