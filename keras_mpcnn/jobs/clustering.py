"""From scored pairs to clusters, without letting a chain of matches join unrelated texts.

Clusters grow in rounds, along the best links first. Two of them merge only if nearly all pairs
across them match, and those pairs are scored for the purpose.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from keras_mpcnn._utils.messages import progress

Score = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of pairs of row numbers

_AGREEMENT = 0.95  # the share of the pairs across two clusters that must match
_REPRESENTATIVES = 10  # members that are scored in place of a larger cluster


def cluster(
    count: int,
    candidates: np.ndarray,
    score: Score,
    threshold: float,
    start: np.ndarray | None = None,
    allow: Score | None = None,
) -> np.ndarray:
    """Each row's cluster, as one of its members. `candidates` [m, 2] are the pairs to try.

    With an earlier result as `start`, its clusters are merged further. No cluster gets two rows
    that `allow` refuses.
    """
    scores = _CachedScores(score, count)
    keys = np.unique(np.sort(candidates[candidates[:, 0] != candidates[:, 1]]) @ [count, 1])
    candidates = np.column_stack(np.divmod(keys, count))
    if allow:
        candidates = candidates[allow(*candidates.T)]
    strengths = scores(candidates)
    order = np.argsort(-strengths, kind="stable")
    clusters = np.arange(count) if start is None else start.copy()
    links = _distinct(np.sort(clusters[candidates[order[strengths[order] >= threshold]]]), count)

    members: dict[int, list[int]] = {head: [] for head in np.unique(links).tolist()}
    for row in np.flatnonzero(np.isin(clusters, links)).tolist():
        members[clusters[row]].append(row)
    while len(links):
        chosen = _disjoint(links)
        across = [
            [*product(*(_representatives(members[end]) for end in link))]
            for link in links[chosen].tolist()
        ]
        matches = scores(np.concatenate(across)) >= threshold
        sizes = np.array([*map(len, across)])
        counts = np.add.reduceat(matches, np.cumsum(sizes) - sizes, dtype=np.int64)
        agreed = counts >= _AGREEMENT * sizes
        for kept, merged in links[chosen][agreed].tolist():
            if (
                allow
                and not allow(np.array(members[kept])[:, None], np.array(members[merged])).all()
            ):
                continue
            clusters[members[merged]] = kept
            members[kept] += members.pop(merged)
        links = _distinct(np.sort(clusters[np.delete(links, chosen, axis=0)]), count)
    return clusters


def _disjoint(links: np.ndarray) -> list[int]:
    """The places of the best links that have no cluster in common."""
    chosen, busy = [], set()
    for place, (one, other) in enumerate(links.tolist()):
        if one not in busy and other not in busy:
            chosen.append(place)
            busy |= {one, other}
    return chosen


def _representatives(members: list[int]) -> list[int]:
    """Spread over the order of merging, so that each part of the cluster has one."""
    if len(members) <= _REPRESENTATIVES:
        return members
    return [
        members[i * (len(members) - 1) // (_REPRESENTATIVES - 1)] for i in range(_REPRESENTATIVES)
    ]


def _distinct(links: np.ndarray, count: int) -> np.ndarray:
    """The best link between each two clusters, in the same order."""
    links = links[links[:, 0] != links[:, 1]]
    return links[np.sort(np.unique(links @ [count, 1], return_index=True)[1])]


class _CachedScores:
    """Scores each pair once, with the earlier row first."""

    def __init__(self, score: Score, count: int) -> None:
        self._score, self._count = score, count
        self._known: dict[int, float] = {}

    def __call__(self, pairs: np.ndarray) -> np.ndarray:
        keys = (np.sort(pairs) @ [self._count, 1]).tolist()
        new = np.array([key for key in keys if key not in self._known], np.int64)
        with progress(total=len(new), desc="Scoring", unit=" pairs") as bar:
            for start in range(0, len(new), 16_384):
                part = new[start : start + 16_384]
                scores = self._score(*np.divmod(part, self._count))
                self._known.update(zip(part.tolist(), scores.tolist(), strict=True))
                bar.update(len(part))
        return np.array([self._known[key] for key in keys])
