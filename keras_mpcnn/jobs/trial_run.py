"""Running a job on held-out texts, with what the labels say of each candidate that it meets.

Labelled pairs are often half matches. The pairs that a job meets are not, so the cut that suits
`predict` does not suit them.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.text.examples import Examples

_MAX_QUERIES, _MAX_CORPUS = 500, 5000
_NEARLY_ALL = 0.98  # of the labelled non-matches. The rest may be slips of the labeller


class HeldOut(NamedTuple):
    """Labelled pairs, and their probabilities from a model that did not train on them."""

    examples: Examples
    probabilities: np.ndarray


@dataclass(frozen=True)
class TrialRun:
    """Each held-out text's shortlist, [queries, size]. A place that says nothing scores -inf."""

    scores: np.ndarray
    is_right: np.ndarray
    share_of_matches: float  # among all pairs of a query and a text of the corpus
    labels: int  # how many held-out pairs there are


def trial_run(scorer: Scorer, train: Examples, held_out: HeldOut) -> TrialRun:
    """A pair is right if labels join its texts, and else wrong, unless it may be a missed match."""
    pairs, own_scores = held_out.examples.pairs, scorer.task.scores(held_out.probabilities)
    known, random = KnownMatches(train, held_out.examples), np.random.default_rng(0)
    drawn = random.permutation(np.array([*dict.fromkeys(pairs.text_a)], object))
    queries, asked = drawn[:_MAX_QUERIES].tolist(), set(drawn[:_MAX_QUERIES])
    own = dict.fromkeys(b for a, b in zip(pairs.text_a, pairs.text_b, strict=True) if a in asked)
    corpus = [*own | dict.fromkeys([*pairs.text_b, *train.pairs.text_b])]
    corpus = corpus[: max(_MAX_CORPUS, len(own))]
    rows, scores = Retriever.of(scorer.shortlist_embedder, corpus).scored(scorer, queries)

    ours, theirs = known.clusters(queries), known.clusters(corpus)
    is_match = ours[:, None] == theirs
    is_right = np.take_along_axis(is_match, rows, 1)
    keys = [*map(pair_key, pairs.text_a, pairs.text_b)]
    held_out_scores = dict(zip(keys, own_scores, strict=True))
    has_label, shortlisted = np.zeros(rows.shape, bool), set()
    for query, place in np.argwhere(rows >= 0).tolist():
        shortlisted.add(key := pair_key(queries[query], corpus[rows[query, place]]))
        # A copy always matches, and a pair that was trained on says nothing of new ones.
        if len(key) == 1 or key in known.labels:
            scores[query, place] = held_out_scores.get(key, -np.inf) if len(key) > 1 else -np.inf
            is_right[query, place] = known.labels.get(key, False)
            has_label[query, place] = True

    misses = {
        key: held_out_scores[key]
        for a, key in zip(pairs.text_a, keys, strict=True)
        if a in asked and not known.labels[key]
    }
    if 2 * len(misses.keys() & shortlisted) > len(misses) and not known.are_whole_clusters:
        # The labels are a sample of the job's own pairs, so they show how high a wrong one scores.
        highest = np.quantile([*misses.values()], _NEARLY_ALL)
        scores[(scores > highest) & ~is_right & ~has_label] = -np.inf
    return TrialRun(scores, is_right & np.isfinite(scores), float(is_match.mean()), len(pairs))


class KnownMatches:
    """Texts are in one cluster if a chain of labelled matches joins them."""

    def __init__(self, *labelled: Examples) -> None:
        from scipy.cluster.hierarchy import DisjointSet

        self.labels: dict[frozenset[str], bool] = {}
        self.partners: Counter[str] = Counter()  # each text's number of labelled matches
        self._clusters = DisjointSet()
        for examples in labelled:
            keys = map(pair_key, examples.pairs.text_a, examples.pairs.text_b)
            self.labels.update(zip(keys, (examples.targets[:, -1] > 0.5).tolist(), strict=True))
        for a, b in (key for key, is_match in self.labels.items() if is_match and len(key) == 2):
            self.partners.update((a, b))
            self._clusters.add(a)
            self._clusters.add(b)
            self._clusters.merge(a, b)

    @property
    def are_whole_clusters(self) -> bool:
        """Whether both texts of most matches have other matches, as when clusters were labelled."""
        matches = [pair for pair, is_match in self.labels.items() if is_match]
        return 2 * sum(all(self.partners[text] > 1 for text in pair) for pair in matches) > len(
            matches
        )

    def clusters(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's cluster, as one of its members."""
        keys = map(folded, texts)
        return np.array([self._clusters[k] if k in self.partners else k for k in keys], object)
