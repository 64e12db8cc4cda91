"""Which candidates of a large job are worth scoring, as a sample of that job shows.

Scoring is most of a job's time, and most candidates are plainly no match. So the whole shortlists
of some queries are scored, to learn how near a candidate has to be if it is to change the result.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from keras_mpcnn.text.alphabet import encodable

SAMPLE = 1000  # queries
FEWEST_QUERIES = 10 * SAMPLE  # in a smaller job, every candidate is scored
_LOST_BY_NEARNESS, _LOST_BY_LAG = 0.005, 0.01  # shares of the sample's matches
_FEWEST_MATCHES = 200  # with fewer, the next highest scores count as matches too
# More candidates for each query. They cost little, and where matches stand out they hold the rest.
_MARGIN = 0.1


@dataclass(frozen=True)
class Bound:
    """The defaults leave out no candidate. Arrays are [queries, size], with the nearest first."""

    least_nearness: float = -np.inf
    most_lag: float = np.inf  # behind the nearest candidate

    @classmethod
    def for_all_matches(cls, nearness: np.ndarray, scores: np.ndarray, threshold: float) -> Self:
        """For a job that wants every pair that reaches the threshold."""
        is_match = _are_matches(scores, threshold)
        return cls(_least(nearness, nearness[is_match], _LOST_BY_NEARNESS))

    @classmethod
    def for_best_match(cls, nearness: np.ndarray, scores: np.ndarray, threshold: float) -> Self:
        """For a job that wants each query's best candidate, if that reaches the threshold."""
        queries = np.flatnonzero(_are_matches(scores.max(axis=1), threshold))
        winners, lead = (queries, scores[queries].argmax(axis=1)), _lead(nearness)
        return cls(
            _least(nearness, nearness[winners], _LOST_BY_NEARNESS),
            -_least(lead[:, 1:], lead[winners], _LOST_BY_LAG),
        )

    def admits(self, nearness: np.ndarray) -> np.ndarray:
        return (nearness >= self.least_nearness) & (_lead(nearness) >= -self.most_lag)


def sample_order(text: str) -> int:
    """Texts join a sample in this order, so that the order of the rows does not matter."""
    return zlib.crc32(encodable(text).encode())


def sampled_rows(texts: Sequence[str]) -> np.ndarray:
    """Of distinct texts."""
    return np.unique(np.array([*map(sample_order, texts)]), return_index=True)[1][:SAMPLE]


def _are_matches(scores: np.ndarray, threshold: float) -> np.ndarray:
    highest = np.sort(scores, axis=None)[-_FEWEST_MATCHES:][0]
    return np.isfinite(scores) & (scores >= min(threshold, highest))


def _lead(nearness: np.ndarray) -> np.ndarray:
    return nearness - np.maximum(nearness[:, :1], -1)  # an empty place has minus infinity


def _least(values: np.ndarray, of_matches: np.ndarray, lost: float) -> float:
    """The cut that loses this share of the matches, lowered by the margin."""
    if not (len(of_matches) and values.size):
        return -np.inf
    cut = np.quantile(of_matches, lost, method="lower")
    below = np.sort(values[np.isfinite(values) & (values < cut)])
    return float(below[-max(round(_MARGIN * len(values)), 1) :].min(initial=cut))
