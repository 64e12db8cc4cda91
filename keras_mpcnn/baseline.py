"""The scorer that needs no training: the cosine of two texts' idf-weighted sums of vectors."""

from collections.abc import Mapping

import numpy as np

from keras_mpcnn.text.encoded import EncodedTexts

_CHUNK = 8192


def baseline_cosines(
    a: EncodedTexts, b: EncodedTexts, weights: Mapping[str, np.ndarray]
) -> np.ndarray:
    cosines = np.empty(len(a))
    for start in range(0, len(a), _CHUNK):
        rows = slice(start, start + _CHUNK)
        cosines[rows] = np.einsum("ij,ij->i", _embed(a, rows, weights), _embed(b, rows, weights))
    return cosines


def _embed(texts: EncodedTexts, rows: slice, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    from scipy.sparse import csr_array

    vectors, starts = weights["embedding/vectors"], texts.starts[rows]
    bounds = np.r_[starts, starts[-1] + texts.lengths[rows][-1]]
    ids = texts.ids[bounds[0] : bounds[-1]]
    bags = (weights["embedding/rarity"][ids], ids, bounds - bounds[0])
    sums = csr_array(bags, shape=(len(starts), len(vectors))) @ vectors
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
