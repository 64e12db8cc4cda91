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
        """A row for each query that has a relevant candidate: trec_eval leaves out the others."""
        scores, relevant = self.scores(probabilities), self.classes(pairs)
        answerable = (rows for rows in rows_by_group(pairs) if relevant[rows].any())
        return np.array([precision_and_rank(scores[rows], relevant[rows]) for rows in answerable])

    def summarize(self, outcomes: np.ndarray) -> Metrics:
        return dict(zip(("map", "mrr"), outcomes.mean(axis=0).tolist(), strict=True))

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
