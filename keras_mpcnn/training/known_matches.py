"""What labelled pairs say of the pairs that nobody labelled."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.prepare import Examples


def pair_keys(text_a: Iterable[str], text_b: Iterable[str]) -> list[frozenset[str]]:
    return [*map(pair_key, text_a, text_b)]


class KnownMatches:
    """Texts are in one cluster if a chain of labelled matches joins them."""

    def __init__(self, *labelled: Examples) -> None:
        from scipy.cluster.hierarchy import DisjointSet

        self.labels: dict[frozenset[str], bool] = {}
        self.partners: Counter[str] = Counter()  # each text's number of labelled matches
        self._clusters = DisjointSet()
        for examples in labelled:
            keys = pair_keys(examples.pairs.text_a, examples.pairs.text_b)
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
