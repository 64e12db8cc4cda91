"""Where a training starts from. This module has a new model, and `continuation` an earlier one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DEFAULT_VECTORS, Config, DataConfig, Unchosen
from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.errors import argument
from keras_mpcnn.prepare.sources import Sources
from keras_mpcnn.presets import Options, configure
from keras_mpcnn.store.trained import VECTORS, TrainedModel
from keras_mpcnn.tasks import Task, detect_task
from keras_mpcnn.teaching.vectors import blended_vectors
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.readability import MULTILINGUAL_VECTORS, Readability
from keras_mpcnn.text.tokenizer import Tokenizer
from keras_mpcnn.text.traits import count_documents, token_traits
from keras_mpcnn.text.vocabulary import Vocabulary, build_vocabulary, is_available


@dataclass(frozen=True)
class Settings:
    """The arguments of `Matcher(...)`."""

    preset: str = "default"
    vectors: str = DEFAULT_VECTORS
    options: Options = field(default_factory=dict)
    # A loaded model's own copy of its vectors, for when their file is not on this machine.
    saved_vectors: Vocabulary | None = None

    @classmethod
    def of(cls, trained: TrainedModel) -> Self:
        """The settings that would train this model again."""
        weights = trained.untrained_weights
        encoder = {
            name: values for name, values in weights.items() if name.startswith("transformer")
        }
        saved = Vocabulary(trained.tokenizer, weights[VECTORS], {}, trained.transformer, encoder)
        return cls(trained.preset, trained.pinned_vectors, trained.chosen_options(), saved)

    @property
    def needs_labels(self) -> bool:
        """A model with a transformer can do without: it then scores by the transformer's cosine."""
        return not configure(self.preset, self.options).model.context_layers

    def describe(self) -> str:
        """As the arguments would be typed."""
        vectors = {} if self.vectors.startswith(DEFAULT_VECTORS) else {"vectors": self.vectors}
        named = (f"{name}={value!r}" for name, value in {**vectors, **self.options}.items())
        return ", ".join([repr(self.preset), *named])


class Origin(ABC):
    """Decides a training's task, its options and its first weights."""

    def __init__(self, sources: Sources, settings: Settings) -> None:
        self.sources, self.settings = sources, settings

    @property
    def data_options(self) -> DataConfig:
        """The options that are needed before the task is known."""
        return configure(self.settings.preset, self.settings.options).data

    def task(self, train: Pairs, options: DataConfig) -> Task:
        return detect_task(train, options)

    @abstractmethod
    def config(self, task: Task, pairs: int | None = None) -> Config:
        """All options, for this task and this number of training pairs."""

    @abstractmethod
    def model(self, task: Task, config: Config, train: Pairs) -> TrainedModel:
        """The tokenizer, and the weights that are not drawn at random."""


class NewModel(Origin):
    def config(self, task: Task, pairs: int | None = None) -> Config:
        return configure(self.settings.preset, self.settings.options, task.kind, pairs)

    def model(self, task: Task, config: Config, train: Pairs) -> TrainedModel:
        unlabelled = self.sources.unlabelled or Pairs([], [])
        if isinstance(unlabelled, Texts):
            unlabelled = two_to_a_row(unlabelled.texts)
        text_a, text_b = [*train.text_a, *unlabelled.text_a], [*train.text_b, *unlabelled.text_b]
        source, vocabulary = self._vocabulary([*text_a, *text_b], config)
        tokenizer, vectors = vocabulary.tokenizer, vocabulary.vectors
        if (teacher := self.sources.teacher) and teacher.embed and not vocabulary.transformer:
            vectors = blended_vectors(vectors, tokenizer, teacher.embed)

        a, b = (EncodedTexts.of(texts, tokenizer) for texts in (text_a, text_b))
        traits = token_traits(tokenizer, count_documents(a, b, tokenizer.size), len(a))
        weights = {VECTORS: vectors} | {f"embedding/{n}": table for n, table in traits.items()}
        # A model is passed around, so it records no folder of its author's machine.
        path = Path(source)
        return TrainedModel(
            self.settings.preset,
            path.resolve().name if path.exists() else source.partition("@")[0],
            config,
            task,
            tokenizer,
            weights | vocabulary.transformer_weights,
            transformer=vocabulary.transformer,
            empty_matches_nothing=task.score_weights is not None,
            revisions={**vocabulary.revisions, **(teacher.revisions if teacher else {})},
        )

    def _vocabulary(self, texts: Sequence[str], config: Config) -> tuple[str, Vocabulary]:
        source, saved = self.settings.vectors, self.settings.saved_vectors
        if saved and not is_available(source):
            log.info(f"Vectors: {source} is not here, so the loaded model's own are used.")
            return source, saved
        vocabulary = build_vocabulary(source, texts, config)
        may_change = isinstance(source, Unchosen) and config.model.spelling
        if may_change and _are_mostly_foreign(texts, vocabulary.tokenizer):
            choice = argument("vectors", str(source))
            log.info(
                "Most of the texts are not English, so the multilingual vectors are used, a "
                f"download of 470 MB. To keep the English ones, pass {choice}."
            )
            source = MULTILINGUAL_VECTORS
            vocabulary = build_vocabulary(source, texts, config)
        log.info(f"Vectors: {len(vocabulary.tokenizer.pieces):,} tokens from {source}.")
        return source, vocabulary


def _are_mostly_foreign(texts: Sequence[str], tokenizer: Tokenizer) -> bool:
    sample = [text for text in texts[:: 1 + len(texts) // 2000] if text]
    return 2 * sum(map(Readability(tokenizer).is_another_language, sample)) > len(sample)


def two_to_a_row(texts: Sequence[str]) -> Pairs:
    """Single texts as pairs, since a token's rarity is counted in pairs."""
    return Pairs(texts[::2], [*texts[1::2], *[""] * (len(texts) % 2)])
