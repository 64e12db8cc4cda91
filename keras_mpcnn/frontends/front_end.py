"""What the rest of the package may ask of a front end."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from keras_mpcnn.config import DEFAULT_VECTORS, Config
from keras_mpcnn.errors import InputError
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.presets import Options
from keras_mpcnn.runtime.onnx_engine import OnnxEngine
from keras_mpcnn.runtime.scorer import Engine, Scorer
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import RARITY, VECTORS, Layer, Weights
from keras_mpcnn.tasks import Ranking, Task
from keras_mpcnn.text.embedder import Embed, Embedder, StaticEmbedder
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.hub import HubModel
from keras_mpcnn.text.readability import MULTILINGUAL_VECTORS
from keras_mpcnn.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from keras_mpcnn._utils.onnx_builder import GraphBuilder

Tensor = Any  # Keras is imported only inside the methods that make layers
Tokens = dict[str, Tensor]
Embedding = Callable[[Tensor], Tokens]  # the model's `layers.TokenEmbedding`

PACE_OF_A_REFIT = 0.2  # of a shortlist. At the full pace, new intents would push earlier ones aside
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@[\w.-]+)?")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".zip", ".gz")
FRONT_END_NODES = "transformer"  # how the names of its ONNX nodes start, which int8 looks for


@dataclass(frozen=True)
class Pretrained:
    """What a model takes from its source of vectors."""

    tokenizer: Tokenizer
    weights: Weights  # `VECTORS` has a row for each id
    revisions: dict[str, str] = field(default_factory=dict)  # of a hub model, by its name
    transformer: dict[str, Any] | None = None

    def as_model(self, preset: str, vectors: str, config: Config, task: Task) -> TrainedModel:
        return TrainedModel(
            preset,
            vectors,
            config,
            task,
            self.tokenizer,
            self.weights,
            transformer=self.transformer,
            revisions=self.revisions,
        )


class Reading(NamedTuple):
    """The Keras tensors that a front end hands to MP-CNN."""

    tokens: Tokens  # what the filters read
    shortlist_cosine: Tensor
    words: Tokens | None = None  # the word vectors too, if `tokens` are not those
    score: Tensor | None = None  # [n, k] that is good before any training, such as a cosine
    summary: Tensor | None = None  # [n, k] more features of the whole pair


class ReadingNodes(NamedTuple):
    """A `Reading` as the names of ONNX values. With no `ids`, MP-CNN reads the word vectors."""

    ids: str = ""  # the tokens that the value "states" is of
    score: str = ""
    summary: str = ""
    shortlist_cosine: str = ""  # by default, that of the word vectors
    leading_tokens: int = 0  # the front end's own, before each text
    added_tokens: int = 0  # all of its own, in an empty text


class FrontEnd(ABC):
    """A model's tokens, embedders, cache of states, Keras layers and ONNX nodes before MP-CNN."""

    default_source: ClassVar[str] = DEFAULT_VECTORS
    multilingual_source: ClassVar[str | None] = MULTILINGUAL_VECTORS
    baseline_description: ClassVar[str]
    weakness: ClassVar[str]  # for the model card
    explanation_note: ClassVar[str] = ""  # on its word vectors, for `explain`
    needs_labels: ClassVar[bool] = True
    untrained_score: ClassVar[str] = ""  # what the score is, if the model has no MP-CNN
    stronger_preset: ClassVar[str | None] = None  # what to advise if a model is weak
    caches_states: ClassVar[bool] = False  # then each distinct training text has a cost
    pretrained_rate: ClassVar[float] = 1.0  # the multiple of the learning rate for its own weights
    ranker_cosine: ClassVar[float] = 0.0  # the weight that keeps other topics out of a search
    fewest_candidates: ClassVar[int] = 4  # to a query, for labelled pairs to be taken as ranking
    start_layer: ClassVar[Layer | None] = None  # the output layer of `Reading.score`
    pairs_per_bucket: ClassVar[int] = 16  # that its ONNX file scores at a time
    lowest_meaningful_score: ClassVar[float] = -np.inf

    def __init__(self, trained: TrainedModel) -> None:
        self.trained = trained

    # Making a new model.

    @classmethod
    @abstractmethod
    def read(cls, source: str, texts: Iterable[str], config: Config) -> Pretrained:
        """The tokens and weights for a model of these texts."""

    @classmethod
    def taught(cls, pretrained: Pretrained, teacher: Embed) -> Pretrained:
        """With whatever it can take over from a teacher's embeddings."""
        return pretrained

    def pretrained(self) -> Pretrained:
        """What this model was made from, for when that source is not on this machine."""
        weights = self.trained.untrained_weights
        own = {n: w for n, w in weights.items() if n.startswith((VECTORS, Layer.TRANSFORMER))}
        return Pretrained(self.trained.tokenizer, own, {}, self.trained.transformer)

    def without_training(self, texts: Sequence[str]) -> TrainedModel:
        """The model that scores by this front end alone. Only for one that needs no labels."""
        raise NotImplementedError

    @property
    def imposed_options(self) -> Options:
        """Any that `without_training` gave this model, and that training therefore takes back."""
        return {}

    def better_preset(self) -> tuple[str, str] | None:
        """A preset that is clearly better for this model's task on public data, and why."""
        trained = self.trained
        if not (isinstance(trained.task, Ranking) and trained.vectors == DEFAULT_VECTORS):
            return None
        return "reranker", "A cross-encoder is slower, but ranks answers far better"

    # Embedding and scoring, without TensorFlow.

    @cached_property
    def word_embedder(self) -> StaticEmbedder:
        """The sum of a text's untrained word vectors, which costs next to nothing."""
        trained = self.trained
        return StaticEmbedder(
            trained.tokenizer, trained.untrained_weights[VECTORS], trained.weights[RARITY]
        )

    @abstractmethod
    def unfitted_embedder(self, states: TokenStates | None = None) -> Embedder:
        """The model's own embedding, without what was fitted for search."""

    @abstractmethod
    def scorer(self, engine: Engine, states: TokenStates | None = None) -> Scorer: ...

    def onnx_scorer(self, content: bytes) -> Scorer:
        return self.scorer(OnnxEngine(content, self.trained))

    def new_states(self, dtype: str = "float32") -> TokenStates | None:
        """An empty cache, if it has states worth caching."""
        return None

    # Fitting its vectors for search. Each gives new `shortlist_weights`.

    @abstractmethod
    def fitted_to_clusters(
        self, texts: list[str], clusters: np.ndarray, states: TokenStates | None
    ) -> Weights:
        """If the model has such weights, the fit goes on from those."""

    def fitted_to_answers(self, train: Examples, dev: Examples) -> Weights:
        return {}

    # Keras layers.

    def framed(self, ids: Tensor) -> tuple[Tensor, int]:
        """The ids with any tokens of its own around each text, and how many stand before it."""
        return ids, 0

    @abstractmethod
    def reading(self, words: Tokens, embedding: Embedding) -> Reading: ...

    def own_probabilities(self, words: Tokens, embedding: Embedding, totals: Tensor) -> Tensor:
        """The output of a model that has no MP-CNN. `totals` are any of `layers.Spelling`."""
        return None

    # ONNX nodes. They read the int32 value "ids".

    @property
    def state_shapes(self) -> dict[str, tuple[int | None, ...]]:
        """The values that `add_states` makes, at which the network can be cut in two."""
        return {}

    def add_states(self, op: "GraphBuilder") -> str:
        """Make the `state_shapes`, from the constant "vectors". Gives the ids that they are of."""
        raise NotImplementedError

    def reading_nodes(self, op: "GraphBuilder") -> ReadingNodes:
        """As `reading`, for the hand-written graph. This adds any states too."""
        return ReadingNodes()

    @abstractmethod
    def add_embedding(self, op: "GraphBuilder") -> str:
        """The vector that a shortlist goes by, before it is scaled to length 1."""


def hub_model(source: str, way_out: str) -> HubModel:
    is_hub_name = _HUB_NAME.fullmatch(source) and not source.lower().endswith(_FILE_SUFFIXES)
    if not (is_hub_name or Path(source).is_dir()):
        raise InputError(f"{source}: there is no such file or folder of vectors.\nCheck the path.")
    return HubModel(source, way_out)
