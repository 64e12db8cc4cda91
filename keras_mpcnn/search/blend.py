"""The score of a candidate in `search` and `link`: the model's score, corrected by two cosines.

A model has met only the kind of pair that was labelled, such as candidates on their query's topic.
A corpus holds every other kind too, and the shortlist's cosines are the better judges of those.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks import Ranking

_RANKING_COSINE_WEIGHT = 15.0
_RESOLUTION = 1e-7  # of a float32 probability near 1


@dataclass(frozen=True)
class Blend:
    """A weighted sum on the scale of log-odds. The defaults leave the model's score as it is."""

    model_weight: float = 1.0
    cosine_weight: float = 0.0  # of the cosine of the shortlist's vectors
    ngram_weight: float = 0.0  # of the cosine of character n-grams
    offset: float = 0.0  # makes the model's one threshold suit best matches too

    @classmethod
    def of(cls, trained: TrainedModel) -> Self:
        if trained.matching.blend:
            return cls(**trained.matching.blend)
        return cls(cosine_weight=_RANKING_COSINE_WEIGHT * isinstance(trained.task, Ranking))

    @property
    def ngram_share(self) -> float:
        """How much the n-grams count in choosing the shortlist, from 0 to 1."""
        return self.ngram_weight and self.ngram_weight / (self.ngram_weight + self.cosine_weight)

    def scores(self, scores: np.ndarray, cosines: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
        if self == Blend():
            return scores
        return 1 / (1 + np.exp(-self.log_odds(scores, cosines, ngrams)))

    def log_odds(self, scores: np.ndarray, cosines: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
        weights = self.model_weight, self.cosine_weight, self.ngram_weight
        return features(scores, cosines, ngrams) @ weights + self.offset


def features(scores: np.ndarray, cosines: np.ndarray, ngrams: np.ndarray) -> np.ndarray:
    """What a `Blend` weighs, along a new last axis."""
    return np.stack([logit(scores), cosines - 0.5, ngrams - 0.5], axis=-1)


def logit(probabilities: np.ndarray | float, resolution: float = _RESOLUTION) -> np.ndarray:
    clipped = np.clip(np.asarray(probabilities, np.float64), resolution, 1 - resolution)
    return np.log(clipped / (1 - clipped))
