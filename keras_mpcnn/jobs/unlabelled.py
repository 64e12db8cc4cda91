"""The jobs of a user who has texts and no labels: learning from a teacher, or nothing at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs.pairs import Job, TrainingRequest
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.jobs.trial_run import HeldOut
from keras_mpcnn.presets import Options
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Similarity, Task
from keras_mpcnn.teaching import distillation
from keras_mpcnn.teaching.distillation import ExcludedPairs
from keras_mpcnn.text.examples import Examples

_FROM_0_TO_1 = Similarity((0.0, 0.2, 0.4, 0.6, 0.8, 1.0))


@dataclass(frozen=True)
class TaughtJob(Job):
    """The teacher's scores of mined pairs take the place of labels."""

    request: TrainingRequest
    texts: list[list[str]]  # for training, and for dev

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        sources = request.sources
        if not (sources.teacher and (texts := _plain_texts(sources))):
            return None
        _check_task(request, _FROM_0_TO_1)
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
    """With no labels and no teacher, a front end that needs none gives its own task and score."""

    request: TrainingRequest

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        if not (texts := _plain_texts(request.sources)):
            return None
        if request.sources.init:
            raise InputError(
                f"{texts.source}: it has no labels, so there is nothing to train further on.\n"
                f"Add labels or a teacher, or leave out {argument('init')}."
            )
        return cls(_FROM_0_TO_1, Splits(two_to_a_row(texts.texts)), request)

    def start(self, front_end: FrontEnd) -> TrainedModel:
        model = front_end.without_training([*self.draft.train.text_a, *self.draft.train.text_b])
        _check_task(self.request, model.task)
        return model

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        sources = self.request.sources
        nothing = Pairs([], [], source=sources.train.source)
        return Splits(nothing, sources.dev or nothing, sources.test)

    def thresholds(self, scorer: Scorer, train: Examples, held_out: HeldOut) -> dict[str, float]:
        return {}


def _plain_texts(sources: Sources) -> Texts | None:
    """The training data, if it is texts with no labels of any kind."""
    return sources.train if isinstance(sources.train, Texts) and not sources.has_labels else None


def _check_task(request: TrainingRequest, task: Task) -> None:
    sources = request.sources
    if request.options.task not in (None, task.name):
        raise InputError(
            f"{sources.train.source}: texts with no labels give a model of {task.name}, not of "
            f"{request.options.task}.\nLeave out {argument('task')}."
        )
    for pairs in filter(None, (sources.dev, sources.test)):
        task.check_measurable(pairs)


def two_to_a_row(texts: Sequence[str]) -> Pairs:
    """Single texts as pairs, since a token's rarity is counted in pairs."""
    return Pairs(texts[::2], [*texts[1::2], *[""] * (len(texts) % 2)])
