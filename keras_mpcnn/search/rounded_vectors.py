"""An exact search for one query that reads a quarter of the bytes.

One query's scan waits on memory, so it goes through vectors rounded to int8. The few rows that
rounding leaves in doubt are then multiplied in float32.
"""

import math

import numpy as np

from keras_mpcnn._utils.neighbours import exactly_nearest

_BLOCK = 256  # rows rounded at a time, which stay in the cache


class RoundedVectors:
    """No vector, and no query, may be longer than 1."""

    def __init__(self, vectors: np.ndarray) -> None:
        self.vectors = vectors
        self._step = max(float(vectors.max()), -float(vectors.min()), 1e-12) / 127
        self._codes = np.empty(vectors.shape, np.int8)
        for start in range(0, len(vectors), _BLOCK):
            rows = slice(start, start + _BLOCK)
            self._codes[rows] = np.rint(vectors[rows] / self._step)
        self._largest_shift = self._step / 2 * math.sqrt(vectors.shape[1])

    def nearest(self, query: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """What `exactly_nearest` gives for a query [1, dimensions]."""
        import simsimd

        k, rounded = min(k, len(self.vectors)), RoundedVectors(query)
        products = np.asarray(simsimd.cdist(rounded._codes, self._codes, metric="dot"))[0]
        products = products * (self._step * rounded._step)
        largest_error = (1 + self._largest_shift) * (1 + rounded._largest_shift) - 1
        in_doubt = np.flatnonzero(products >= np.partition(products, -k)[-k] - 2 * largest_error)
        places, best = exactly_nearest(query, self.vectors[in_doubt], k)
        return in_doubt[places], best
