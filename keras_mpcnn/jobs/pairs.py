"""The job of scoring pairs, on which every other job builds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import Config, DataConfig, TaskName
from keras_mpcnn.data import Pairs, Splits
from keras_mpcnn.data.benchmarks import BENCHMARKS
from keras_mpcnn.data.options import ColumnNames
from keras_mpcnn.data.splits import Split, hold_out, hold_out_by_text
from keras_mpcnn.errors import argument
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs import checks, deduplicating, linking
from keras_mpcnn.jobs.leaks import is_learned, without_learned_pairs, without_shared_pairs
from keras_mpcnn.jobs.matches import announce_matches, splits_of_matches
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.jobs.trial_run import HeldOut, trial_run
from keras_mpcnn.presets import Options
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import Weights
from keras_mpcnn.tasks import Binary, Task
from keras_mpcnn.tasks.evaluation import Evaluation
from keras_mpcnn.text.examples import Examples

MAX_HELD_OUT = 10_000


@dataclass(frozen=True)
class TrainingRequest:
    """What the user gave, from which a job is chosen."""

    sources: Sources
    options: DataConfig
    detect_task: Callable[[Pairs, DataConfig], Task]
    configure: Callable[[Task], Config]

    @cached_property
    def labelled(self) -> tuple[Task, Splits]:
        """The task and the splits. Pairs with no labels, and texts of one cluster, match."""
        sources = self.sources
        if isinstance(sources.train, Pairs) and sources.train.labels is not None:
            return self.checked(Splits(sources.train, sources.dev, sources.test), None)
        announce_matches(sources.train)
        share = min(self.options.dev_share, MAX_HELD_OUT / 3 / len(sources.train))
        dev, test = sources.dev or sources.dev_texts, sources.test or sources.test_texts
        return self.checked(splits_of_matches(sources.train, dev, test, share, sources.init))

    def checked(
        self, splits: Splits, usual_task: TaskName | None = "classification"
    ) -> tuple[Task, Splits]:
        """Detect the task, warn of faults, and hold out a dev set if there is none."""
        if self._is_strict:
            splits = without_shared_pairs(splits)
        checks.warn_of_repeated_pairs(splits)
        task = self.detect_task(
            splits.train, replace(self.options, task=self.options.task or usual_task)
        )
        log.info(f"The task is {task.describe()}.")
        checks.warn_of_unlearnable_labels(splits.train, task)
        checks.announce_symmetry(splits.train, task, self.configure(task))

        train, dev, test = task.grouped(splits.train), splits.dev, splits.test
        if dev is None:
            train, dev = self._hold_out(train)
        if self._is_strict:
            init = self.sources.init
            dev, test = without_learned_pairs(dev, init), test and without_learned_pairs(test, init)
        for pairs in filter(None, (dev, test)):
            task.check_measurable(pairs)
        checks.warn_of_one_class_dev(train, dev, task)
        return task, Splits(train, dev, test)

    def _hold_out(self, pairs: Pairs) -> tuple[Pairs, Pairs]:
        """Neither way goes by the seed, so runs with different seeds are measured alike."""
        share = min(self.options.dev_share, MAX_HELD_OUT / len(pairs))
        if self._is_strict:
            learned = is_learned(self.sources.init, pairs.text_a, pairs.text_b)
            train, dev = hold_out_by_text(pairs, share, learned)
        else:
            train, dev = hold_out(pairs, share, seed=0)
        log.info(
            f"Holding out {len(dev):,} pairs as dev. To choose them yourself, pass "
            f"{argument('dev')}."
        )
        return train, replace(dev, source=f"the part of {train.source} held out as dev")

    @property
    def _is_strict(self) -> bool:
        """A named benchmark keeps its published splits, to compare with published figures."""
        given = filter(None, (self.sources.train, self.sources.dev, self.sources.test))
        is_benchmark = all(data.source.rpartition(" ")[0] in BENCHMARKS for data in given)
        return self.options.strict_splits and not is_benchmark


@dataclass(frozen=True)
class Job:
    """Learning the labels of pairs. `fit` calls these methods in the order in which they stand."""

    has_records: ClassVar[bool] = False  # whose names and codes look foreign in any language

    task: Task
    draft: Splits  # what is known before there is a model. Its train gives the vocabulary

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        """The job, if the data is of its kind."""
        return cls(*request.labelled)

    @property
    def options(self) -> Options:
        """Those that it prefers to the preset's. The user's own come before both."""
        return {}

    def start(self, front_end: FrontEnd) -> TrainedModel:
        """The model that training starts from."""
        return front_end.trained

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        return self.draft

    @property
    def allows_other_codes(self) -> bool:
        """Whether texts that differ in a number may match, however few of the pairs show it."""
        return False

    def shortlist_weights(
        self, front_end: FrontEnd, states: TokenStates | None, train: Examples, dev: Examples
    ) -> Weights:
        """Vectors that are fitted for search, before the epochs."""
        return {}

    def cosine_weight(self, front_end: FrontEnd) -> float:
        """What the shortlist's cosine adds to the log-odds, to keep other topics out.

        No held-out pair is off its topic, so calibration can't find this out.
        """
        return 0.0

    def thresholds(self, scorer: Scorer, train: Examples, held_out: HeldOut) -> dict[str, float]:
        """Those of the jobs on whole tables, each from a trial run on the held-out texts."""
        task = scorer.task
        if not isinstance(task, Binary):
            return {}  # a grade has the meaning that the labels gave it, in any job
        run = trial_run(scorer, train, held_out)
        cuts = {
            "link": linking.fitted_threshold(run),
            "dedupe": deduplicating.fitted_threshold(run),
        }
        # No job joins two texts that `predict` keeps apart.
        return {job: max(cut, task.threshold) for job, cut in cuts.items()}

    def measure(self, scorer: Scorer, split: Split, pairs: Pairs | None) -> Evaluation | None:
        return scorer.evaluate(pairs) if pairs else None

    def final_weights(self, front_end: FrontEnd, states: TokenStates | None) -> Weights:
        """What is fitted to dev's data too, once that is measured and before test is."""
        return {}

    @property
    def columns(self) -> ColumnNames:
        """Any that the model should remember, besides those of the training data."""
        return {}

    @property
    def answers(self) -> dict[str, bool] | None:
        """The labels that a model of tables keeps, so that those pairs come out as labelled."""
        return None

    @property
    def learned_texts(self) -> list[str]:
        """Any single texts that it fits to, besides the training pairs."""
        return []
