"""The jobs of a user who has texts and no labels: learning from a teacher, or nothing at all."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.cells import folded
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs.pairs import Job, TrainingRequest
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.presets import Options
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Similarity, Task
from keras_mpcnn.tasks.thresholds import MOSTLY_EQUIVALENT
from keras_mpcnn.teaching import distillation
from keras_mpcnn.teaching.distillation import ExcludedPairs
from keras_mpcnn.text.embedder import Embedder

_ENOUGH_TEXTS = 100
# A handful of texts may all be duplicates, so these make up the number.
_UNRELATED = (
    "The harbour froze over in January",
    "Whisk three eggs into the flour",
    "Our goalkeeper was sent off",
    "Interest rates rose again",
    "How far away is the nearest star?",
    "She restores old violins",
)
_FROM_0_TO_1 = Similarity((0.0, 0.2, 0.4, 0.6, 0.8, 1.0))
_COSINE = Similarity((-1, 1))


@dataclass(frozen=True)
class TaughtJob(Job):
    """The teacher's scores of mined pairs take the place of labels."""

    request: TrainingRequest
    texts: list[list[str]]  # for training, and for dev

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        sources = request.sources
        if not (sources.teacher and (texts := _plain_texts(request, _FROM_0_TO_1))):
            return None
        log.info(f"There are no labels, so the task is the teacher's {_FROM_0_TO_1.describe()}.")
        train, dev = distillation.split_texts(
            texts, 0 if sources.dev else request.options.dev_share
        )
        return cls(_FROM_0_TO_1, Splits(two_to_a_row(train)), request, [train, dev])

    @property
    def options(self) -> Options:
        return {"max_epochs": 4}  # a teacher's labels have little noise, so dev improves by hairs

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        sources = self.request.sources
        assert sources.teacher
        train, dev = distillation.pairs_labelled_by_teacher(
            sources.teacher,
            front_end.word_embedder.embed,
            self.texts[0],
            self.texts[1],
            sources.unlabelled,
            ExcludedPairs(sources.dev, sources.test),
            self.request.options.teacher_pairs,
        )
        return Splits(replace(train, source=sources.train.source), sources.dev or dev, sources.test)


@dataclass(frozen=True)
class UntrainedJob(Job):
    """With no labels and no teacher, a front end that needs none scores by its cosine."""

    sources: Sources

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        if not (texts := _plain_texts(request, _COSINE)):
            return None
        if request.sources.init:
            raise InputError(
                f"{texts.source}: it has no labels, so there is nothing to train further on.\n"
                f"Add labels or a teacher, or leave out {argument('init')}."
            )
        log.info(
            "There are no labels, so nothing is trained: the score is the transformer's cosine."
        )
        return cls(_COSINE, Splits(two_to_a_row(texts.texts)), request.sources)

    def start(self, front_end: FrontEnd) -> TrainedModel:
        texts = [*self.draft.train.text_a, *self.draft.train.text_b]
        threshold = cosine_threshold(front_end.unfitted_embedder(), texts)
        return replace(front_end.without_training(), task=replace(self.task, threshold=threshold))

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        nothing = Pairs([], [], source=self.sources.train.source)
        return Splits(nothing, self.sources.dev or nothing, self.sources.test)


def _plain_texts(request: TrainingRequest, task: Task) -> Texts | None:
    """The training data, if it is texts with no labels of any kind."""
    sources = request.sources
    if sources.has_labels or not isinstance(sources.train, Texts):
        return None
    if request.options.task not in (None, task.name):
        raise InputError(
            f"{sources.train.source}: texts with no labels give a model of similarity, not of "
            f"{request.options.task}.\nLeave out {argument('task')}."
        )
    for pairs in filter(None, (sources.dev, sources.test)):
        task.check_measurable(pairs)
    return sources.train


def two_to_a_row(texts: Sequence[str]) -> Pairs:
    """Single texts as pairs, since a token's rarity is counted in pairs."""
    return Pairs(texts[::2], [*texts[1::2], *[""] * (len(texts) % 2)])


def cosine_threshold(embedder: Embedder, texts: Sequence[str]) -> float:
    """Most of the way from the cosine of unrelated texts up to 1.

    Unrelated texts score near 0 with one transformer and near 0.8 with another, so that end of the
    scale is measured: it is the lower quartile of the cosines among the user's own texts.
    """
    distinct = sorted({folded(text): text for text in texts if text.strip()}.values())
    sample = random.Random(0).sample(distinct, min(len(distinct), _ENOUGH_TEXTS))
    vectors = embedder.embed([*sample, *_UNRELATED[len(sample) :]])
    unrelated = float(np.quantile((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)], 0.25))
    threshold = round(unrelated + MOSTLY_EQUIVALENT * (1 - unrelated), 3)
    log.info(f"Unrelated texts score about {unrelated:.2f}, so the threshold is {threshold:g}.")
    return threshold
