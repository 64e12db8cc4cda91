"""Dividing two tables into buckets that each fit a task, so that similar rows share one.

A right table of a few tasks is cut into shards, and each left row visits them all. With more, that
would cost the product of the sizes. Each row then goes to a few buckets of its own: those of the
k-means centres nearest to its vector, and those of n-grams that weighted MinHash draws from it.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, functions

from keras_mpcnn.jobs.constraints import text_digest
from keras_mpcnn.retrieval.bound import sample_order
from keras_mpcnn.retrieval.ngrams import Rarity, ngram_counts
from keras_mpcnn.retrieval.retriever import tagged
from keras_mpcnn.retrieval.vectors import k_means, top_products
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.spark.tables import counts_by, texts_and_keys
from keras_mpcnn.spark.workers import Workers, kept
from keras_mpcnn.text.embedder import Embedder

LABELLED = -1  # the bucket of the texts that a person has labelled as matches
_BY_VECTOR, _BY_SPELLING = 2, 6  # buckets of each row
_SAMPLE = 100_000  # right rows, which say how rare an n-gram is and where the centres are
_SAMPLE_PER_CENTRE = 32

EmbedderOf = Callable[[Scorer], Embedder]


@dataclass(frozen=True)
class Buckets:
    count: int
    rarity: Rarity
    centres: np.ndarray | None  # None if the buckets are shards

    @classmethod
    def of(cls, workers: Workers, right: DataFrame, embedder_of: EmbedderOf) -> Self:
        drawn = right.orderBy(functions.xxhash64("text")).limit(_SAMPLE)
        texts, keys = texts_and_keys(drawn.toArrow())
        rarity = Rarity.of(ngram_counts(tagged(texts, keys)))
        shards = max(math.ceil(right.count() / workers.rows_per_task), 1)
        if shards <= _BY_VECTOR + _BY_SPELLING:
            return cls(shards, rarity, None)
        count = shards * (_BY_VECTOR + _BY_SPELLING)
        with workers.scorer() as scorer:
            vectors = embedder_of(scorer).embed(texts[: count * _SAMPLE_PER_CENTRE])
        return cls(count, rarity, k_means(vectors, count))

    def of_texts(
        self, texts: list[str], keys: np.ndarray, embedder: Embedder, is_left: bool
    ) -> np.ndarray:
        """[texts, k]"""
        if self.centres is not None:
            by_vector = top_products(embedder.embed(texts), self.centres, _BY_VECTOR)[0]
            drawn = _min_hashes(tagged(texts, keys), self.rarity)
            return np.hstack([by_vector, drawn % self.count])
        if is_left:
            return np.tile(np.arange(self.count), (len(texts), 1))
        return np.array([[sample_order(text) % self.count] for text in texts])


def in_buckets(
    workers: Workers, buckets: Any, rows: DataFrame, embedder_of: EmbedderOf, is_left: bool
) -> DataFrame:
    """Each row once for each `bucket` of its own. `buckets` is a broadcast."""
    answers = workers.trained.matching.answers or {}
    labelled = {digest for pair, is_match in answers.items() if is_match for digest in pair.split()}

    def routed(batches: Iterable[Any]) -> Iterator[Any]:
        for batch in filter(len, batches):
            texts, keys = texts_and_keys(batch)
            with workers.scorer() as scorer:
                found = buckets.value.of_texts(texts, keys, embedder_of(scorer), is_left).tolist()
            for text, own in zip(texts, found, strict=True) if labelled else ():
                own += [LABELLED] * (text_digest(text) in labelled)
            yield batch.append_column("bucket", pa.array(found, pa.list_(pa.int64())))

    schema = "id long, text string, keys array<long>, bucket array<long>"
    found = rows.select("id", "text", "keys").repartition(workers.tasks_for(rows.count()))
    each_bucket = functions.explode(functions.array_distinct("bucket"))
    return kept(found.mapInArrow(routed, schema)).withColumn("bucket", each_bucket)


def in_tasks(left: DataFrame, right: DataFrame, most: int) -> tuple[DataFrame, DataFrame, int]:
    """Both with a `part` of their bucket, and the number of parts in all.

    A bucket with too many left rows has its right rows in each part. One with too many right rows
    holds near copies, of which a left row meets a share.
    """
    lefts, rights = (counts_by(own, "bucket") for own in (left, right))
    plan = []
    for bucket in lefts.keys() & rights.keys():
        shares = 1 if bucket == LABELLED else math.ceil(rights[bucket] / (2 * most))
        plan.append((bucket, shares, shares * math.ceil(lefts[bucket] / (shares * most))))
    sizes = left.sparkSession.createDataFrame(plan, "bucket long, shares long, parts long")
    parts = (
        "pmod(xxhash64(id), parts)",
        "explode(sequence(pmod(xxhash64(id), shares), parts - 1, shares))",
    )
    left, right = (
        own.join(functions.broadcast(sizes), "bucket").withColumn("part", functions.expr(part))
        for own, part in zip((left, right), parts, strict=True)
    )
    return left, right, sum(count for *_, count in plan)


def _min_hashes(texts: Sequence[str], rarity: Rarity) -> np.ndarray:
    """[texts, k] n-grams. Two texts draw the same one as often as they share them, by weight."""
    counts = ngram_counts(texts)
    has_any, drawn = np.diff(counts.indptr) > 0, np.zeros((len(texts), _BY_SPELLING), np.int64)
    for turn, times in enumerate(_waiting_times(len(rarity.idf))):
        # A positive float's bits sort as it does, so one minimum also gives its n-gram.
        own = (times[counts.indices] / rarity.idf[counts.indices]).view(np.int32)
        keys = own.astype(np.int64) << 32 | counts.indices
        drawn[has_any, turn] = np.minimum.reduceat(keys, counts.indptr[:-1][has_any]) & (2**32 - 1)
    return drawn


@cache
def _waiting_times(hashes: int) -> np.ndarray:
    return np.random.default_rng(0).standard_exponential((_BY_SPELLING, hashes), np.float32)
