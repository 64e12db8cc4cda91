"""Scoring texts with a model, whichever engine runs it."""

from collections.abc import Callable, Sequence
from typing import NotRequired, TypedDict

import numpy as np

from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.runtime.batching import TOKENS_PER_BATCH, in_batches
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.baseline import baseline_probabilities
from keras_mpcnn.tasks.evaluation import Evaluation, evaluate
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.text.encoded import EncodedTexts

# An engine: from two batches of padded token ids to the class probabilities of each pair.
RunIds = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Prediction(TypedDict):
    """One pair's result. A model of similarity has only the score."""

    score: float
    label: NotRequired[Label]
    probabilities: NotRequired[dict[Label, float]]


class Scorer:
    """Tokenizes pairs, batches them by length, and turns an engine's output into results."""

    def __init__(self, trained: TrainedModel, run: RunIds) -> None:
        self.trained, self.task, self._run = trained, trained.task, run

    @property
    def shortlist_embedder(self) -> Embedder:
        """What `search` and `dedupe` find candidates by."""
        return self.trained.static_shortlist

    @property
    def baseline_embedder(self) -> Embedder:
        """The untrained embedder, whose cosine every evaluation is compared with."""
        return self.trained.static_baseline

    def for_one_job(self) -> "Scorer":
        """A scorer for a job that meets the same texts in many calls, and may cache them."""
        return self

    def tokenize(self, texts: Sequence[str]) -> EncodedTexts:
        return EncodedTexts.of(texts, self.trained.tokenizer)

    def probabilities_of_ids(self, a: EncodedTexts, b: EncodedTexts) -> np.ndarray:
        """[pairs, labels]"""
        return in_batches(
            lambda rows: self._run(a.padded(rows), b.padded(rows)),
            np.maximum(a.lengths, b.lengths),
            TOKENS_PER_BATCH,
            len(self.task.labels),
        )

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

    def baseline_cosines(self, pairs: Pairs) -> np.ndarray:
        a, b = self.tokenize(pairs.text_a), self.tokenize(pairs.text_b)
        return self.baseline_embedder.cosines(a, b)

    def model_and_baseline(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities of the model, and those of the baseline."""
        cosines, fit = self.baseline_cosines(pairs), self.trained.baseline_fit
        return (
            self.probabilities(pairs.text_a, pairs.text_b),
            baseline_probabilities(self.task, cosines, fit),
        )

    def evaluate(self, pairs: Pairs) -> Evaluation:
        return evaluate(self.task, pairs, *self.model_and_baseline(pairs))
