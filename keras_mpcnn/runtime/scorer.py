"""What can be done with class probabilities, whichever engine computes them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from keras_mpcnn.errors import InputError
from keras_mpcnn.tasks import Task


class Scorer(ABC):
    task: Task

    @abstractmethod
    def probabilities(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        """[pairs, labels]"""

    def scores(self, text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
        return self.task.scores(self.probabilities(text_a, text_b))

    def predictions(self, text_a: Sequence[str], text_b: Sequence[str]) -> list[dict[str, Any]]:
        """Each pair's `score` and, where there are classes, its `label` and `probabilities`."""
        probabilities = self.probabilities(text_a, text_b)
        scores, places = self.task.scores(probabilities).tolist(), self.task.decide(probabilities)
        if places is None:
            return [{"score": score} for score in scores]
        labels = self.task.labels
        return [
            {
                "score": score,
                "label": labels[place],
                "probabilities": dict(zip(labels, row, strict=True)),
            }
            for score, place, row in zip(
                scores, places.tolist(), probabilities.tolist(), strict=True
            )
        ]

    def rank(
        self, query: str, candidates: Sequence[str], top_k: int | None
    ) -> list[dict[str, Any]]:
        self.task.check_scores_matches("rank")
        scores = self.scores([query] * len(candidates), candidates)
        return best_hits(np.arange(len(candidates)), scores, candidates, top_k)


def best_hits(
    rows: np.ndarray, scores: np.ndarray, corpus: Sequence[str], top_k: int | None
) -> list[dict[str, Any]]:
    """The corpus's `rows`, best first."""
    if top_k is not None and top_k < 1:
        raise InputError(f"top_k is {top_k}.\nIt must be at least 1.")
    order = np.lexsort((rows, -scores))[:top_k]
    return [
        {"corpus_id": row, "score": score, "text": corpus[row]}
        for row, score in zip(rows[order].tolist(), scores[order].tolist(), strict=True)
    ]
