"""The nearest vectors by inner product: exactly while that is fast, and beyond that approximately.

The approximate search is an inverted file (IVF): k-means divides the corpus into cells, and a query
is compared only with the cells nearest to it. It is written in NumPy because Faiss brings an OpenMP
runtime of its own, which crashes beside scikit-learn's on macOS.
"""

import math

import numpy as np

from keras_mpcnn._utils.messages import log, progress

# Building an index costs about as much as this many exact queries, whatever the corpus's size.
_FEW_QUERIES = 4000
_FAST_PRODUCTS = 400_000_000  # queries times corpus: a few seconds
_BLOCK = 8_000_000  # products held at a time
_PROBES = 28  # cells searched for each query
_SAMPLE_PER_CELL = 48
_K_MEANS_ROUNDS = 6

Neighbours = tuple[np.ndarray, np.ndarray]  # corpus rows and their products, each [queries, k]


def nearest(queries: np.ndarray, corpus: np.ndarray, k: int) -> Neighbours:
    """For each query, the rows of its k nearest and their products, best first.

    Where the approximate search found too few, the row and its product are -1.
    """
    k = min(k, len(corpus))
    if is_quick_to_scan(len(queries), len(corpus)):
        return exactly_nearest(queries, corpus, k)
    log.info(f"Shortlisting approximately, among {len(corpus):,} texts.")
    index = _InvertedFile(corpus)
    step = max(_BLOCK // (_PROBES * k), 1)
    starts = progress(range(0, len(queries), step), desc="Shortlisting")
    rows, best = zip(*(index.nearest(queries[s : s + step], k) for s in starts), strict=True)
    return np.vstack(rows), np.vstack(best)


def is_quick_to_scan(queries: int, corpus: int) -> bool:
    """Whether comparing every query with every text is faster than an approximate search."""
    return queries <= _FEW_QUERIES or queries * corpus <= _FAST_PRODUCTS


def exactly_nearest(queries: np.ndarray, corpus: np.ndarray, k: int) -> Neighbours:
    return _best_first(*_top_products(queries, corpus, k))


class _InvertedFile:
    def __init__(self, corpus: np.ndarray) -> None:
        count = max(min(round(3 * math.sqrt(len(corpus))), len(corpus) // 40), 1)
        centres = _k_means(corpus, count)
        cells = _rows_by_value(_top_products(corpus, centres, 1)[0].ravel())
        self._corpus, self._centres, self._cells = corpus, centres[list(cells)], [*cells.values()]

    def nearest(self, queries: np.ndarray, k: int) -> Neighbours:
        probed = _top_products(queries, self._centres, _PROBES)[0]
        # The k best of each probe. Going cell by cell makes each step one matrix product.
        rows = np.full((probed.size, k), -1, np.int64)
        best = np.full((probed.size, k), -np.inf, np.float32)
        for cell, probes in _rows_by_value(probed.ravel()).items():
            members, visitors = self._cells[cell], queries[probes // probed.shape[1]]
            places, products = _top_products(visitors, self._corpus[members], k)
            rows[probes, : places.shape[1]] = members[places]
            best[probes, : places.shape[1]] = products
        places, best = _largest(best.reshape(len(queries), -1), k)
        rows, best = _best_first(
            np.take_along_axis(rows.reshape(len(queries), -1), places, 1), best
        )
        return rows, np.where(rows < 0, np.float32(-1), best)


def _k_means(corpus: np.ndarray, count: int) -> np.ndarray:
    """Centres of length 1, fitted to a sample of the corpus."""
    sample = corpus[np.random.default_rng(0).permutation(len(corpus))[: count * _SAMPLE_PER_CELL]]
    centres = sample[:count].copy()
    for _ in range(_K_MEANS_ROUNDS):
        for cell, rows in _rows_by_value(_top_products(sample, centres, 1)[0].ravel()).items():
            centres[cell] = sample[rows].sum(axis=0)
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12)
    return centres


def _rows_by_value(values: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))


def _top_products(queries: np.ndarray, corpus: np.ndarray, k: int) -> Neighbours:
    """The k nearest in no order, in bounded memory."""
    k = min(k, len(corpus))
    rows, best = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    step = max(_BLOCK // len(corpus), 1)
    for start in range(0, len(queries), step):
        if len(queries) == 1:  # BLAS's threads would go on spinning, in the way of onnxruntime's
            products = np.vecdot(corpus, queries)[None]
        else:
            products = queries[start : start + step] @ corpus.T
        rows[start : start + step], best[start : start + step] = _largest(products, k)
    return rows, best


def _largest(products: np.ndarray, k: int) -> Neighbours:
    places = products.argmax(1)[:, None] if k == 1 else np.argpartition(products, -k)[:, -k:]
    return places, np.take_along_axis(products, places, 1)


def _best_first(rows: np.ndarray, products: np.ndarray) -> Neighbours:
    order = np.lexsort((rows, -products))
    return np.take_along_axis(rows, order, 1), np.take_along_axis(products, order, 1)
