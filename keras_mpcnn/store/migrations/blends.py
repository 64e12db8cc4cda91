"""How a model from before format 3 scores a candidate in `search` and `link`.

Those models had never met a corpus's pairs, so their folders store a correction by two cosines.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.metrics import logit


@dataclass(frozen=True)
class Blend:
    """A weighted sum on the scale of log-odds. The defaults leave the model's score as it is."""

    model_weight: float = 1.0
    cosine_weight: float = 0.0  # of the cosine of the shortlist's vectors
    ngram_weight: float = 0.0  # of the cosine of character n-grams
    offset: float = 0.0

    @classmethod
    def of(cls, trained: TrainedModel) -> Self:
        return cls(**trained.matching.blend or {})

    @property
    def ngram_share(self) -> float | None:
        """How much the n-grams count in choosing the shortlist, from 0 to 1, if it says."""
        if not self.ngram_weight:
            return None
        return self.ngram_weight / (self.ngram_weight + self.cosine_weight)

    def scores(self, scores: np.ndarray, cosines: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
        if self == Blend():
            return scores
        odds = self.model_weight * logit(scores) + self.offset
        odds += self.cosine_weight * (cosines - 0.5) + self.ngram_weight * (ngrams - 0.5)
        return 1 / (1 + np.exp(-odds))
