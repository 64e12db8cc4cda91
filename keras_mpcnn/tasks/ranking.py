"""Candidates for a query, each relevant or not."""

from dataclasses import dataclass, replace

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.errors import InputError
from keras_mpcnn.tasks.classification import Binary
from keras_mpcnn.tasks.metrics import Metrics, precision_and_rank


@dataclass(frozen=True)
class Ranking(Binary):
    name = kind = "ranking"
    main_metric = "map"

    def describe(self) -> str:
        return f"ranking, with {self.labels[1]!r} relevant and {self.labels[0]!r} not"

    def grouped(self, pairs: Pairs) -> Pairs:
        return pairs if pairs.groups is not None else replace(pairs, groups=pairs.text_a)

    def training_groups(self, pairs: Pairs) -> list[np.ndarray]:
        return rows_by_group(pairs)

    def outcomes(self, probabilities: np.ndarray, pairs: Pairs) -> np.ndarray:
        """For each query: its average precision, its reciprocal rank, and two counts for F1.

        The first two are NaN for a query with no relevant candidate, which trec_eval leaves out.
        """
        scores, relevant = self.scores(probabilities), self.classes(pairs)
        accepted = self.decide(probabilities)

        def outcome(rows: np.ndarray) -> tuple[float, ...]:
            own, order = relevant[rows], (np.nan, np.nan)
            if own.any():
                order = precision_and_rank(scores[rows], own)
            return *order, accepted[rows] @ own, accepted[rows].sum() + own.sum()

        return np.array([*map(outcome, rows_by_group(pairs))])

    @property
    def extreme_outcomes(self) -> np.ndarray:
        return np.array([[0, 0, 0, 1], [1, 1, 1, 2]])

    def summarize(self, outcomes: np.ndarray) -> Metrics:
        """F1 is that of accepting the pairs that reach the threshold."""
        orders = outcomes[~np.isnan(outcomes[:, 0]), :2]
        average_precision, reciprocal_rank = orders.mean(axis=0) if len(orders) else [np.nan] * 2
        hits, sizes = outcomes[:, 2:].sum(axis=0)
        f1 = 2 * hits / max(sizes, 1)
        return {"map": float(average_precision), "mrr": float(reciprocal_rank), "f1": float(f1)}

    def check_labels(self, pairs: Pairs) -> None:
        super().check_labels(pairs)
        if not self.classes(pairs).any():
            raise InputError(
                f"{pairs.source}: no row has the label {self.labels[1]!r}, so there is nothing "
                "to rank first.\nUse pairs in which some candidates are relevant."
            )


def rows_by_group(pairs: Pairs) -> list[np.ndarray]:
    """The row numbers of each group. Without groups, rows that share a first text are one."""
    rows: dict[str, list[int]] = {}
    for row, group in enumerate(pairs.groups or pairs.text_a):
        rows.setdefault(group, []).append(row)
    return [np.array(members) for members in rows.values()]
