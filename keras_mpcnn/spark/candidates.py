"""The shortlists of a whole job, from a `Retriever` in each bucket, and their scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window, functions

from keras_mpcnn.jobs.constraints import Constraints
from keras_mpcnn.retrieval.bound import FEWEST_QUERIES, SAMPLE, Bound
from keras_mpcnn.retrieval.retriever import Retriever, in_job_parts
from keras_mpcnn.spark.buckets import LABELLED, Buckets, EmbedderOf, in_buckets, in_tasks
from keras_mpcnn.spark.tables import texts_and_keys
from keras_mpcnn.spark.workers import Workers, kept
from keras_mpcnn.store.migrations.blends import Blend

_SCHEMA = "a long, b long, nearness double, cosine double, ngrams double, is_allowed boolean"
_LABELLED_NEARNESS = float("inf")


@dataclass(frozen=True)
class Candidates:
    """Both tables have distinct rows, as `id`, `text` and `keys`. A pair has the ids `a` and `b`.

    To deduplicate, they are the same table.
    """

    workers: Workers
    left: DataFrame
    right: DataFrame

    def found(self, embedder_of: EmbedderOf, size: int) -> tuple[DataFrame, DataFrame]:
        """Each left row's allowed pairs among its `size` nearest, and the labelled matches."""
        workers, context = self.workers, self.left.sparkSession.sparkContext
        buckets = context.broadcast(Buckets.of(workers, self.right, embedder_of))
        left = in_buckets(workers, buckets, self.left, embedder_of, is_left=True)
        if self.right is self.left and buckets.value.centres is not None:
            right = left
        else:
            right = in_buckets(workers, buckets, self.right, embedder_of, is_left=False)
        *sides, tasks = in_tasks(left, right, workers.rows_per_task)
        # Renamed, since Spark can't tell the columns of a table from those of its twin.
        lefts, rights = (
            side.toDF(*side.columns)
            .repartition(min(max(tasks, 1), 16 * workers.cores), "bucket", "part")
            .groupBy("bucket", "part")
            for side in sides
        )

        def of_task(key: tuple[Any, ...], lefts: Any, rights: Any) -> Any:
            tables = lefts.sort_by("id"), rights.sort_by("id")
            return _pairs(workers, buckets.value, embedder_of, size, key[0].as_py(), *tables)

        pairs = kept(lefts.cogroup(rights).applyInArrow(of_task, _SCHEMA))
        is_labelled = functions.col("nearness") == _LABELLED_NEARNESS
        shortlists = pairs.where(~is_labelled).dropDuplicates(["a", "b"])
        shortlists = _with_places(shortlists).where(f"place <= {size} and is_allowed")
        if self.right is self.left:
            shortlists = shortlists.where("a != b")
        return kept(_with_places(shortlists)), pairs.where(is_labelled)

    def scored(self, pairs: DataFrame) -> DataFrame:
        for side, table in zip("ab", (self.left, self.right), strict=True):
            pairs = pairs.join(table.selectExpr(f"id as {side}", f"text as text_{side}"), side)
        return self.workers.scored(pairs, self.workers.tasks_for(self.left.count()))

    def admitted(
        self,
        shortlists: DataFrame,
        scored: Callable[[DataFrame], DataFrame],
        fit: Callable[[np.ndarray, np.ndarray], Bound],
    ) -> DataFrame:
        """With `is_admitted`, by the bound that `fit` gives for a sample's nearness and scores."""
        bound = Bound()
        if self.left.count() >= FEWEST_QUERIES:
            drawn = self.left.orderBy(functions.crc32(functions.col("text").cast("binary")))
            sample = scored(shortlists.join(drawn.limit(SAMPLE).selectExpr("id as a"), "a"))
            sample = sample.select("a", "place", "nearness", "score")
            a, places, *columns = map(np.array, sample.toArrow().columns)
            tables = np.full((2, SAMPLE, places.max(initial=1)), -np.inf)
            tables[:, np.unique(a, return_inverse=True)[1], places - 1] = columns
            bound = fit(*tables)
        nearness = functions.col("nearness")
        lag = functions.max(nearness).over(Window.partitionBy("a")) - nearness
        is_admitted = (nearness >= bound.least_nearness) & (lag <= bound.most_lag)
        return shortlists.withColumn("is_admitted", is_admitted)


def _with_places(pairs: DataFrame) -> DataFrame:
    nearest_first = Window.partitionBy("a").orderBy(functions.desc("nearness"), "b")
    return pairs.withColumn("place", functions.row_number().over(nearest_first))


def _pairs(
    workers: Workers,
    buckets: Buckets,
    embedder_of: EmbedderOf,
    size: int,
    bucket: int,
    lefts: Any,
    rights: Any,
) -> Any:
    """One task's candidates, from two Arrow tables."""
    columns = [[np.empty(0, kind)] for kind in (np.int64, np.int64, float, float, float, bool)]

    def add(a: np.ndarray, b: np.ndarray, *values: Any) -> None:
        found = lefts["id"].to_numpy()[a], rights["id"].to_numpy()[b], *values
        for column, own in zip(columns, found, strict=True):
            column.append(np.broadcast_to(own, a.shape))

    if len(lefts) and len(rights):
        (left, left_keys), (right, right_keys) = map(texts_and_keys, (lefts, rights))
        answers, share = workers.trained.matching.answers, Blend.of(workers.trained).ngram_share
        known = Constraints.of_keys(left, right, left_keys, right_keys, answers)
        if bucket == LABELLED:
            add(*known.matches.T, _LABELLED_NEARNESS, 0.0, 0.0, True)
        else:
            with workers.scorer() as scorer:
                embedder = embedder_of(scorer)
                index = Retriever.of(embedder, right)
                index = replace(index, keys=right_keys, rarity=buckets.rarity)
                for part in in_job_parts(np.arange(len(left)), len(right)):
                    texts, keys = [left[row] for row in part.tolist()], left_keys[part]
                    vectors = embedder.embed(texts)
                    found = index.shortlist(texts, vectors, size, share, keys, len(left))
                    a, places = np.nonzero(found.rows >= 0)
                    b, *values = (own[a, places] for own in found)
                    add(part[a], b, *values, known.allow(part[a], b))
    names = [field.split()[0] for field in _SCHEMA.split(",")]
    return pa.table([*map(np.concatenate, columns)], names)
