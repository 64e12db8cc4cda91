"""Scoring texts with a model, whichever engine runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NotRequired, Protocol, TypedDict

import numpy as np

from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.evaluation import Evaluation, evaluate
from keras_mpcnn.tasks.fitting import baseline_probabilities
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.text.encoded import EncodedTexts

# From rows of the first texts, rows of the second ones and any width to pad to, to a batch.
CachedInputs = Callable[[np.ndarray, np.ndarray, int | None], tuple[np.ndarray, ...]]


class Prediction(TypedDict):
    """One pair's result. A model of similarity has only the score."""

    score: float
    label: NotRequired[Label]
    probabilities: NotRequired[dict[Label, float]]


class Engine(Protocol):
    """What runs a model's network on arrays: its ONNX file, or its Keras model.

    The network is all that comes between taking excerpts and choosing the best one.
    A front end that caches its states runs the network in two steps, `encode` and `compare`.
    """

    def run_ids(self, ids_a: np.ndarray, ids_b: np.ndarray) -> np.ndarray:
        """From two batches of padded token ids to the class probabilities of each pair."""

    def compare(self, inputs: dict[str, np.ndarray]) -> np.ndarray:
        """From the stacked `ids`, and the front end's states by name, to the probabilities."""

    @property
    def encode(self) -> Callable[[np.ndarray], Any] | None:
        """From ids to those states. With None, the front end runs its stored weights itself."""

    @property
    def run_texts(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray] | None:
        """The whole model for raw texts, on the caller's thread. None if no tokenizer is inside."""


class Scorer(ABC):
    """Tokenizes pairs, and turns an engine's output into results. Each front end has its own."""

    search_depth = 1  # how many times the usual shortlist is worth scoring in a search

    def __init__(self, trained: TrainedModel) -> None:
        self.trained, self.task = trained, trained.task

    @property
    @abstractmethod
    def shortlist_embedder(self) -> Embedder:
        """What `search` and `dedupe` find candidates by."""

    @property
    @abstractmethod
    def baseline_embedder(self) -> Embedder:
        """The untrained embedder, for the baseline of a job on many texts."""

    @abstractmethod
    def run_network(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, labels], for pairs of excerpts."""

    def probabilities_of_ids(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, labels], for pairs of whole texts."""
        excerpts = self.trained.excerpts(a, b)
        probabilities = self.run_network(excerpts.a, excerpts.b)
        return probabilities[excerpts.best(probabilities[:, -1])]

    def deciding_tokens(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, 2, 2]: each text's start and end of the tokens that give the score."""
        excerpts = self.trained.excerpts(a, b)
        scores = np.zeros(len(excerpts.owners))
        if len(rivals := np.flatnonzero(np.bincount(excerpts.owners)[excerpts.owners] > 1)):
            scores[rivals] = self.run_network(excerpts.a.take(rivals), excerpts.b.take(rivals))[
                :, -1
            ]
        best = excerpts.take(excerpts.best(scores))
        starts = np.column_stack([best.a.starts - a.starts, best.b.starts - b.starts])
        return np.dstack([starts, starts + np.column_stack([best.a.lengths, best.b.lengths])])

    def baseline_scores(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """A score that needs no training, which every evaluation is compared with."""
        return self.baseline_embedder.cosines(a, b)

    def start_features(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, k]: what a new model's output is first a linear function of."""
        return self.shortlist_embedder.cosines(a, b)[:, None]

    def cached_inputs(self, a: EncodedTexts, b: EncodedTexts) -> CachedInputs | None:
        """The inputs of the layers after the front end for these pairs, if it caches them."""
        return None

    def for_one_job(self) -> "Scorer":
        """A scorer for a job that meets the same texts in many calls, and may cache them."""
        return self

    def warm_up(self) -> None:
        """Open the engine, which for a moment takes memory that a large job would be using."""
        self.scores(["a"], ["a"])

    def tokenize(self, texts: Sequence[str]) -> EncodedTexts:
        return EncodedTexts.of(texts, self.trained.tokenizer)

    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        """[pairs, labels]"""
        return self.probabilities_of_ids(self.tokenize(text_a), self.tokenize(text_b))

    def scores(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        return self.task.scores(self.probabilities(text_a, text_b))

    def predictions(self, text_a: Sequence[str], text_b: Sequence[str]) -> list[Prediction]:
        probabilities, labels = self.probabilities(text_a, text_b), self.task.labels
        scores, classes = self.task.scores(probabilities).tolist(), self.task.decide(probabilities)
        if classes is None:
            return [{"score": score} for score in scores]
        rows = zip(scores, classes.tolist(), probabilities.tolist(), strict=True)
        return [
            {
                "score": score,
                "label": labels[index],
                "probabilities": dict(zip(labels, row, strict=True)),
            }
            for score, index, row in rows
        ]

    def model_and_baseline(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of the model, and those of the baseline."""
        scorer = self.for_one_job()
        baseline = scorer.baseline_scores(self.tokenize(pairs.text_a), self.tokenize(pairs.text_b))
        return (
            scorer.probabilities(pairs.text_a, pairs.text_b),
            baseline_probabilities(self.task, baseline, self.trained.baseline_fit),
        )

    def evaluate(self, pairs: Pairs) -> Evaluation:
        return evaluate(self.task, pairs, *self.model_and_baseline(pairs))
