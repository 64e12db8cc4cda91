"""Where a training starts from: a new model, or an earlier one that is trained further."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS, Config, DataConfig, Unchosen
from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.frontends import FrontEnd, front_end_for, front_end_of, own_model
from keras_mpcnn.frontends.front_end import Pretrained
from keras_mpcnn.jobs import Job
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.jobs.unlabelled import two_to_a_row
from keras_mpcnn.presets import Options, configure
from keras_mpcnn.store.trained import Build, TrainedModel
from keras_mpcnn.store.weights import OUTPUT_LAYERS, Layer, without_layers
from keras_mpcnn.tasks import Task, detect_task
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.readability import Readability
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.traits import count_documents, token_traits

# The options that decide the shapes of the weights, or the meaning of a token id.
FIXED_OPTIONS = {
    *(asdict(Config().model).keys() - {"dropout", "feature_dropout", "train_vectors"}),
    *("tokenizer", "vocab_size", "unknown_rows", "unknown_std"),
}
_LAYERS_AFTER_COMPARISON = (
    *OUTPUT_LAYERS,
    Layer.HIDDEN,
    Layer.COVERAGE_HIDDEN,
    Layer.COSINE,
    Layer.SUMMARY,
    Layer.RENORM,
)


@dataclass(frozen=True)
class Settings:
    """The arguments of `Matcher(...)`."""

    preset: str = "default"
    vectors: str = DEFAULT_VECTORS
    options: Options = field(default_factory=dict)
    # A loaded model's own copy of its vectors, for when their file is not on this machine.
    saved_vectors: Pretrained | None = None
    build: Build | None = None
    own_model: str | None = None  # the name of `build`, which a loaded model has even without that

    @classmethod
    def checked(cls, preset: str, vectors: str, options: Options, build: Build | None) -> Self:
        """A mistyped option fails here, and not after the data is read."""
        settings = cls(
            preset, vectors, options, None, build, build and getattr(build, "__name__", "build")
        )
        if settings._front_end.caches_states and build:
            raise InputError(
                f"Your own model gets word vectors, and the preset {preset} has a transformer.\n"
                "Leave out the preset, or build."
            )
        if not (build is None or callable(build)) or hasattr(build, "layers"):
            raise InputError(
                f"build is a {type(build).__name__}.\nGive a function that takes an embedding "
                "layer and the number of classes, and returns a new keras.Model."
            )
        return settings

    @classmethod
    def of(cls, trained: TrainedModel) -> Self:
        """The settings that would train this model again."""
        saved = front_end_of(trained).pretrained()
        return cls(
            trained.preset,
            trained.pinned_vectors,
            _own_options(trained),
            saved,
            trained.build,
            trained.own_model,
        )

    @property
    def needs_labels(self) -> bool:
        return self._front_end.needs_labels

    @property
    def _front_end(self) -> type[FrontEnd]:
        return front_end_for(configure(self.preset, self.options).model)

    def describe(self) -> str:
        """As the arguments would be typed."""
        is_usual = self.vectors.startswith((DEFAULT_VECTORS, self._front_end.default_source))
        vectors = {} if is_usual else {"vectors": self.vectors}
        named = (f"{name}={value!r}" for name, value in {**vectors, **self.options}.items())
        return ", ".join([repr(self.preset), *named])


def _own_options(trained: TrainedModel) -> Options:
    """The options that the user chose for a model."""
    imposed = front_end_of(trained).imposed_options
    return {name: value for name, value in trained.chosen_options().items() if name not in imposed}


class Origin(ABC):
    """Decides a training's task, its options and its first weights."""

    def __init__(self, sources: Sources, settings: Settings) -> None:
        self.sources, self.settings = sources, settings

    @property
    def data_options(self) -> DataConfig:
        """The options that are needed before the task is known."""
        return configure(self.settings.preset, self.settings.options).data

    def task(self, train: Pairs, options: DataConfig) -> Task:
        return detect_task(train, options, self.settings._front_end.fewest_candidates)

    @abstractmethod
    def config(self, task: Task, pairs: int | None = None) -> Config:
        """All options, for this task and this number of training pairs."""

    @abstractmethod
    def model(self, job: Job) -> TrainedModel:
        """The tokenizer, and the weights that are not drawn at random."""


class NewModel(Origin):
    def config(self, task: Task, pairs: int | None = None) -> Config:
        options = {**self.settings.options, **(own_model.OPTIONS if self.settings.build else {})}
        return configure(self.settings.preset, options, task.kind, pairs)

    def model(self, job: Job) -> TrainedModel:
        task, config, train = job.task, self.config(job.task), job.draft.train
        unlabelled = self.sources.unlabelled or Pairs([], [])
        if isinstance(unlabelled, Texts):
            unlabelled = two_to_a_row(unlabelled.texts)
        text_a, text_b = [*train.text_a, *unlabelled.text_a], [*train.text_b, *unlabelled.text_b]
        source, pretrained = self._pretrained([*text_a, *text_b], config, job.has_records)
        if (teacher := self.sources.teacher) and teacher.embed:
            pretrained = front_end_for(config.model).taught(pretrained, teacher.embed)

        tokenizer = pretrained.tokenizer
        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (text_a, text_b))
        traits = token_traits(tokenizer, count_documents(a, b, tokenizer.size), len(a))
        # A model is passed around, so it records no folder of its author's machine.
        name = Path(source).resolve().name if Path(source).exists() else source.partition("@")[0]
        model = pretrained.as_model(self.settings.preset, name, config, task).with_config(config)
        model = replace(model, own_model=self.settings.own_model, build=self.settings.build)
        return model.with_weights({Layer.EMBEDDING / n: table for n, table in traits.items()})

    def _pretrained(
        self, texts: Sequence[str], config: Config, are_records: bool
    ) -> tuple[str, Pretrained]:
        source, saved = self.settings.vectors, self.settings.saved_vectors
        if saved and not _is_available(source):
            log.info(f"Vectors: {source} is not here, so the loaded model's own are used.")
            return source, saved
        kind, is_unchosen = front_end_for(config.model), isinstance(source, Unchosen)
        source = kind.default_source if is_unchosen else source
        pretrained = kind.read(source, texts, config)
        multilingual = is_unchosen and config.model.spelling and kind.multilingual_source
        if multilingual and _are_mostly_foreign(texts, pretrained.tokenizer, are_records):
            choice = argument("vectors", str(source))
            log.info(
                "Most of the texts are not English, so the multilingual vectors are used, a "
                f"download of 470 MB. To keep the English ones, pass {choice}."
            )
            source, pretrained = multilingual, kind.read(multilingual, texts, config)
        log.info(f"Vectors: {len(pretrained.tokenizer.pieces):,} tokens from {source}.")
        return source, pretrained


def _are_mostly_foreign(texts: Sequence[str], tokenizer: Tokenizer, are_records: bool) -> bool:
    """Names look foreign in any language, so of records only the script counts."""
    readability = Readability(tokenizer)
    is_foreign = readability.is_foreign if are_records else readability.is_another_language
    sample = [text for text in texts[:: 1 + len(texts) // 2000] if text]
    return 2 * sum(map(is_foreign, sample)) > len(sample)


def _is_available(source: str) -> bool:
    """False for the bare name that a model records of a local file, when that file is not here."""
    return source in ("random", "glove") or bool({"/", "@"} & set(source)) or Path(source).exists()


class ContinuedModel(Origin):
    def __init__(self, sources: Sources, settings: Settings, init: TrainedModel) -> None:
        super().__init__(sources, replace(settings, preset=init.preset))
        self.init, self._has_a_head = init, init.has_a_head
        before, asked = init.config.options(), init.config.with_options(settings.options).options()
        changed = sorted(n for n in FIXED_OPTIONS - {"symmetric"} if before[n] != asked[n])
        if settings.preset not in ("default", init.preset):
            changed.append("the preset")
        vectors = settings.vectors.partition("@")[0].rstrip("/")
        if not vectors.endswith((DEFAULT_VECTORS, init.vectors)):
            changed.append("the vectors")
        if settings.build and not init.own_model:
            changed.append("the layers")
        if changed:
            raise InputError(
                f"{argument('init')} keeps the model's layers, vocabulary and vectors, so it can't "
                f"change {', '.join(changed)}.\nLeave that out, or train a new model."
            )

    def task(self, train: Pairs, options: DataConfig) -> Task:
        """The model's own task, unless it has learnt none or the user asked for one."""
        if not self._has_a_head or self.data_options.task or self.data_options.positive_label:
            return super().task(train, options)
        if not self.init.task.can_learn(train):
            raise InputError(
                f"{train.source}: its labels don't fit the model of {argument('init')}, whose task "
                f"is {self.init.task.describe()}.\nUse its labels, or pass {argument('task')} to "
                "give it a new last layer."
            )
        return self.init.task

    def config(self, task: Task, pairs: int | None = None) -> Config:
        """The model's own layers and tokens, with its preset's training options for the task."""
        usual, model = configure(self.init.preset, {}, task.kind, pairs), self.init.config.model
        if not self._has_a_head:
            model = configure(self.init.preset, _own_options(self.init), task.kind).model
        elif task.kind != self.init.task.kind:  # a query and its answer can't be swapped
            symmetric = model.symmetric and usual.model.symmetric
            model = replace(model, symmetric=symmetric, window=usual.model.window)
        data = replace(self.init.config.data, task=None, positive_label=None)
        options = {**self.settings.options, **(own_model.OPTIONS if self.init.own_model else {})}
        return Config(model, data, usual.training).with_options(options)

    def model(self, job: Job) -> TrainedModel:
        init, task, config = self.init, job.task, self.config(job.task)
        new_layers: tuple[str, ...] = ()
        if config.model.symmetric != init.config.model.symmetric and self._has_a_head:
            log.info("The model's symmetry changes, so its layers after the filters start afresh.")
            new_layers = _LAYERS_AFTER_COMPARISON
        elif task.labels != init.task.labels and self._has_a_head:
            log.info("The labels are new to the model, so it gets a new last layer.")
            new_layers = (*OUTPUT_LAYERS, Layer.OWN)
        if bool(config.model.window) != bool(init.config.model.window):
            new_layers += (Layer.EXCERPTS,)
        weights = without_layers(init.weights, *new_layers)
        return TrainedModel(
            init.preset,
            init.vectors,
            config,
            task,
            init.tokenizer,
            weights,
            init.baseline_weights,
            transformer=init.transformer,
            own_model=init.own_model,
            build=self.settings.build or init.build,
            revisions=init.revisions,
        ).with_config(config)
