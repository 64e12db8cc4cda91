"""The nearest vectors by inner product: exactly while that is fast, and beyond that approximately.

The approximate search is an inverted file (IVF): k-means divides the corpus into cells, and a query
is compared only with the cells nearest to it. It is written in NumPy because Faiss and usearch each
bring an OpenMP runtime of their own, which can crash beside scikit-learn's on macOS.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn._utils.threads import in_parts, one_blas_thread
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.text.embedder import Embedder

_ONE = 32767  # a vector's values are stored as int16
_ROWS_AT_A_TIME = 8192
_BLOCK = 750_000  # products held at a time
_PROBES = 10  # cells searched for each query
_SAMPLE_PER_CELL = 32
_K_MEANS_ROUNDS = 4
_SINGLE_QUERIES = 8  # up to so many, reading the corpus takes longer than computing on it
_SPARE = 32  # rows that a scan in 8 bits proposes, besides those that were asked for

Neighbours = tuple[np.ndarray, np.ndarray]  # corpus rows and their products, each [queries, k]


@dataclass(frozen=True, eq=False)
class VectorIndex:
    """Vectors of length 1 or 0, in 16 bits. Indexing it gives those rows as float32."""

    codes: np.ndarray

    @classmethod
    def of_vectors(cls, vectors: np.ndarray) -> Self:
        codes = np.empty(vectors.shape, np.int16)
        for part in _parts(len(vectors), _ROWS_AT_A_TIME):
            codes[part] = np.rint(vectors[part] * _ONE)
        return cls(codes)

    @classmethod
    def of_texts(cls, embedder: Embedder, texts: Sequence[str]) -> Self:
        codes = np.empty((0, 0), np.int16)
        for part in progress(_parts(max(len(texts), 1), _ROWS_AT_A_TIME), desc="Embedding"):
            own = cls.of_vectors(embedder.embed(texts[part])).codes
            codes = codes if part.start else np.empty((len(texts), own.shape[1]), np.int16)
            codes[part] = own
        return cls(codes)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> np.ndarray:
        return self.codes[rows] * np.float32(1 / _ONE)

    def nearest(
        self, queries: np.ndarray, k: int, among: np.ndarray, approximately: bool = False
    ) -> np.ndarray:
        """The rows of each query's k nearest, best first, filled up with -1.

        `among` says for each row whether it may be found.
        """
        k = max(min(k, len(self)), 1)
        if not (len(queries) and among.any()):
            return np.full((len(queries), k), -1)
        if approximately:
            return self._by_cells(queries, k, among)
        if len(queries) <= _SINGLE_QUERIES and k + _ROWS_AT_A_TIME < np.count_nonzero(among):
            return np.vstack([self._by_scan(query, k, among) for query in queries])
        rows = np.flatnonzero(among)
        blocks = [rows[part] for part in _parts(len(rows), _ROWS_AT_A_TIME)]
        parts = (queries[p] for p in _parts(len(queries), _BLOCK // (len(blocks) * k)))
        every_block = np.arange(len(blocks))
        return np.vstack(
            [self._best(own, k, blocks, np.tile(every_block, (len(own), 1))) for own in parts]
        )

    def _by_cells(self, queries: np.ndarray, k: int, among: np.ndarray) -> np.ndarray:
        centres, cells = self._inverted_file
        cells = [rows[among[rows]] for rows in cells]
        # Each step reads every cell, so the steps grow with the corpus.
        step = max(max(_BLOCK, 6 * len(self)) // (_PROBES * k), 1)
        step = math.ceil(len(queries) / (2 * math.ceil(len(queries) / (2 * step))))  # even shares

        def of_part(start: int) -> np.ndarray:
            own = queries[start : start + step]
            return self._best(own, k, cells, top_products(own, centres, _PROBES)[0])

        with one_blas_thread():
            return np.vstack(in_parts(of_part, len(queries), step, "Comparing vectors"))

    def _best(
        self, queries: np.ndarray, k: int, cells: Sequence[np.ndarray], probed: np.ndarray
    ) -> np.ndarray:
        """Each query meets its `probed` cells. Going cell by cell makes each step one product."""
        width = max(min(k, max(map(len, cells))), math.ceil(k / probed.shape[1]))
        rows = np.full((probed.size, width), -1, np.int32)
        best = np.full((probed.size, width), -np.inf, np.float32)
        for cell, probes in _rows_by_value(probed.ravel()).items():
            if len(members := cells[cell]):
                visitors = queries[probes // probed.shape[1]]
                places, products = top_products(visitors, self[members], width)
                rows[probes, : places.shape[1]] = members[places]
                best[probes, : places.shape[1]] = products
        places, best = _largest(best.reshape(len(queries), -1), k)
        rows = np.take_along_axis(rows.reshape(len(queries), -1), places, 1)
        return best_first(rows.astype(np.int64), best)[0]

    def _by_scan(self, query: np.ndarray, k: int, among: np.ndarray) -> np.ndarray:
        rough = np.where(among, self._rough_products(query), -(2**31))
        rows = np.flatnonzero(rough >= np.partition(rough, -k - _SPARE)[-k - _SPARE])
        return rows[np.argsort(-np.vecdot(self[rows], query), kind="stable")[:k]]

    @cached_property
    def _rough_products(self) -> Callable[[np.ndarray], np.ndarray]:
        """In 8 bits, on some scale. NumPy has no fast product of integers, and onnxruntime has."""
        from onnx import TensorProto

        from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model

        columns, scale = np.empty(self.codes.shape[::-1], np.int8), 127 / _largest_size(self.codes)
        for part in _parts(len(self), 1024):
            columns[:, part] = np.rint(self.codes[part] * np.float32(scale)).T
        op = GraphBuilder("scan")
        inputs = [("query", TensorProto.UINT8, None), ("columns", TensorProto.INT8, None)]
        outputs = [(op("MatMulInteger", "query", "columns"), TensorProto.INT32, None)]
        content = as_model(op.graph(inputs, outputs), {}).SerializeToString()
        session, sums = open_session(content, single_threaded=True), columns.sum(0, np.int32)

        def products(query: np.ndarray) -> np.ndarray:
            # From 1 to 127, since with AVX2 the sum of two products must fit in 16 bits.
            codes = np.rint(query[None] * (63 / _largest_size(query)) + 64).astype(np.uint8)
            return session.run(None, {"query": codes, "columns": columns})[0][0] - 64 * sums

        return products

    @cached_property
    def _inverted_file(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The cells' centres, and their rows."""
        count = max(min(round(3 * math.sqrt(len(self))), len(self) // 40), 1)
        drawn = np.random.default_rng(0).permutation(len(self))[: count * _SAMPLE_PER_CELL]
        centres = k_means(self[drawn], count)
        cells = _rows_by_value(_nearest_centres(self, centres))
        return centres[list(cells)], [*cells.values()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.codes,)  # pickle can't store a session


def exactly_nearest(queries: np.ndarray, corpus: np.ndarray, k: int) -> Neighbours:
    """For each query, the rows of its k nearest and their products, best first."""
    return best_first(*top_products(queries, corpus, k))


def k_means(sample: np.ndarray, count: int) -> np.ndarray:
    """Centres of length 1, for vectors that come in a random order."""
    centres = sample[:count].copy()
    for _ in range(_K_MEANS_ROUNDS):
        for cell, rows in _rows_by_value(_nearest_centres(sample, centres)).items():
            centres[cell] = sample[rows].sum(axis=0)
        centres /= np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12)
    return centres


def top_products(queries: np.ndarray, corpus: np.ndarray, k: int) -> Neighbours:
    """The k nearest in no order, in bounded memory."""
    k = min(k, len(corpus))
    rows, best = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    for part in _parts(len(queries), _BLOCK // len(corpus)):
        if len(queries) == 1:  # BLAS's threads would go on spinning, in the way of onnxruntime's
            products = np.vecdot(corpus, queries)[None]
        else:
            products = queries[part] @ corpus.T
        rows[part], best[part] = _largest(products, k)
    return rows, best


def _nearest_centres(vectors: np.ndarray | VectorIndex, centres: np.ndarray) -> np.ndarray:
    parts = _parts(len(vectors), _ROWS_AT_A_TIME)
    return np.concatenate([top_products(vectors[p], centres, 1)[0].ravel() for p in parts])


def _parts(count: int, step: int) -> list[slice]:
    step = max(step, 1)
    return [slice(start, start + step) for start in range(0, count, step)]


def _rows_by_value(values: np.ndarray) -> dict[int, np.ndarray]:
    order = np.argsort(values, kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))


def _largest_size(values: np.ndarray) -> float:
    return float(max(values.max(), -values.min(), 1e-12))


def _largest(products: np.ndarray, k: int) -> Neighbours:
    places = products.argmax(1)[:, None] if k == 1 else np.argpartition(products, -k)[:, -k:]
    return places, np.take_along_axis(products, places, 1)


def best_first(rows: np.ndarray, products: np.ndarray) -> Neighbours:
    """Each query's rows and values by falling value. A tie goes to the earlier row."""
    order = np.lexsort((rows, -products))
    return np.take_along_axis(rows, order, 1), np.take_along_axis(products, order, 1)
