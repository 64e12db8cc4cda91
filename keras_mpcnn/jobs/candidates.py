"""The right rows that each left row could be linked to, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.data import Texts
from keras_mpcnn.jobs.constraints import Constraints
from keras_mpcnn.retrieval.bound import FEWEST_QUERIES, Bound, sampled_rows
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever, Shortlist, in_job_parts
from keras_mpcnn.retrieval.vectors import best_first
from keras_mpcnn.runtime.scorer import Scorer

_NO_BOUND = Bound()


@dataclass(frozen=True)
class Candidates:
    """A right row that is too sparse, or that the constraints rule out, is no candidate."""

    scorer: Scorer
    left: Sequence[str]
    right: Retriever
    constraints: Constraints

    @classmethod
    def of(
        cls,
        scorer: Scorer,
        left: Sequence[str],
        right: Retriever,
        constraints: Constraints | None = None,
    ) -> Self:
        known = constraints or Constraints.of(Texts([*left]), right.table)
        if known.right_keys.size:
            right = replace(right, keys=known.right_keys)
        return cls(scorer, left, right, known)

    def shortlist(self, lefts: np.ndarray, size: int = SHORTLIST) -> Shortlist:
        keys, whole_job = self.constraints.left_keys[lefts], len(self.left)
        found = self.right.candidates(self.scorer, self._texts(lefts), size, keys, whole_job)
        if not self.right.texts:
            return found
        is_allowed = self.constraints.allow(lefts[:, None], found.rows)
        return found.only(is_allowed & self.right.can_match[found.rows])

    def scores(self, lefts: np.ndarray, found: Shortlist) -> np.ndarray:
        return self.right.scores(self.scorer, self._texts(lefts), found)

    def scored(
        self, size: int = SHORTLIST, bound: Bound = _NO_BOUND
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `Retriever.scored`, for all left rows. The nearest is scored whatever the bound."""
        lefts = np.arange(len(self.left))
        parts, results = in_job_parts(lefts, len(self.right.texts)), []
        for part in progress(parts, desc="Linking", unit=" parts"):
            found = self.shortlist(part, size)
            found = found.only(bound.admits(found.nearness) | (np.arange(found.rows.shape[1]) == 0))
            results.append(best_first(found.rows, self.scores(part, found)))
        rows, scores = map(np.vstack, zip(*results, strict=True))
        return rows, scores

    def bound(self, threshold: float) -> Bound:
        """For finding each left row's best match."""
        if len(self.left) < FEWEST_QUERIES:
            return _NO_BOUND
        found = self.shortlist(sample := sampled_rows(self.left))
        return Bound.for_best_match(found.nearness, self.scores(sample, found), threshold)

    def _texts(self, lefts: np.ndarray) -> list[str]:
        return [self.left[row] for row in lefts.tolist()]
