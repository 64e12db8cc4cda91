"""The nearest vectors by inner product: exactly while that is fast, and beyond that with Faiss."""

import math

import numpy as np

from keras_mpcnn._utils.messages import log, progress

# Building an index costs about as much as this many exact queries, whatever the corpus's size.
_FEW_QUERIES = 4000
_FAST_PRODUCTS = 400_000_000  # queries times corpus: a few seconds
_BLOCK = 8_000_000  # products held at a time
_PROBES = 24


def nearest(queries: np.ndarray, corpus: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows of its k nearest and their products, best first.

    A row is -1 where the approximate search found too few.
    """
    k = min(k, len(corpus))
    if len(queries) <= _FEW_QUERIES or len(queries) * len(corpus) <= _FAST_PRODUCTS:
        return exactly_nearest(queries, corpus, k)
    return _approximately_nearest(queries, corpus, k)


def exactly_nearest(
    queries: np.ndarray, corpus: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    k = min(k, len(corpus))
    rows, best = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    step = max(_BLOCK // len(corpus), 1)
    for start in range(0, len(queries), step):
        if len(queries) == 1:  # BLAS's threads would go on spinning, in the way of onnxruntime's
            products = np.vecdot(corpus, queries)[None]
        else:
            products = queries[start : start + step] @ corpus.T
        chosen = np.argpartition(products, -k)[:, -k:]
        products = np.take_along_axis(products, chosen, 1)
        order = np.lexsort((chosen, -products))
        rows[start : start + step] = np.take_along_axis(chosen, order, 1)
        best[start : start + step] = np.take_along_axis(products, order, 1)
    return rows, best


def _approximately_nearest(
    queries: np.ndarray, corpus: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    log.info(f"Shortlisting approximately, among {len(corpus):,} texts.")
    cells = max(min(round(3 * math.sqrt(len(corpus))), len(corpus) // 40), 1)
    centres = faiss.IndexFlatIP(corpus.shape[1])
    index = faiss.IndexIVFFlat(centres, corpus.shape[1], cells, faiss.METRIC_INNER_PRODUCT)
    index.nprobe = _PROBES
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 64
    index.train(corpus)
    index.add(corpus)
    parts = np.split(queries, range(4096, len(queries), 4096))
    best, rows = zip(
        *(index.search(p, k) for p in progress(parts, desc="Shortlisting")), strict=True
    )
    return np.vstack(rows), np.vstack(best)
