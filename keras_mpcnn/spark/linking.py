"""`jobs.linking` on Spark."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, functions

from keras_mpcnn.data.results import match_header
from keras_mpcnn.data.writing import unused_name
from keras_mpcnn.retrieval.bound import Bound
from keras_mpcnn.retrieval.retriever import SHORTLIST
from keras_mpcnn.spark.candidates import Candidates
from keras_mpcnn.spark.tables import Table
from keras_mpcnn.spark.workers import Workers, kept
from keras_mpcnn.store.migrations.blends import Blend


def linked(workers: Workers, left: Table, right: Table, *, threshold: float) -> DataFrame:
    # Copies become one row, so that no task gets more than its share however many there are.
    lefts, rights = (
        kept(table.texts.groupBy("text", "keys").agg(functions.min("row").alias("id")))
        for table in (left, right)
    )
    candidates, blend = Candidates(workers, lefts, rights), Blend.of(workers.trained)

    def scored(pairs: DataFrame) -> DataFrame:
        pairs = candidates.scored(pairs)
        if blend == Blend():
            return pairs
        return pairs.mapInArrow(partial(_blended, blend), pairs.schema)

    shortlists, labelled = candidates.found(lambda scorer: scorer.shortlist_embedder, SHORTLIST)
    fit = partial(Bound.for_best_match, threshold=threshold)
    pairs = candidates.admitted(shortlists, scored, fit).where("is_admitted or place = 1")
    pairs = pairs.select(*labelled.columns, functions.lit(False).alias("is_labelled"))
    pairs = pairs.unionByName(labelled.withColumn("is_labelled", functions.lit(True)))
    order = functions.struct("is_labelled", "score", (-functions.col("b")).alias("minus_b"))
    best = scored(pairs).groupBy("a").agg(functions.max(order).alias("best"))
    is_match = functions.col("best.is_labelled") | (functions.col("best.score") >= threshold)
    match = functions.when(is_match, -functions.col("best.minus_b")).alias("match")
    best = kept(best.select(functions.col("a").alias("id"), "best.score", match))

    links = left.texts.join(lefts, ["text", "keys"]).join(best, "id")
    # A row with no match gets a key of its own, since nulls would all go to one task.
    rows = left.cells.join(links.select("row", "score", "match"), "row", "left")
    rows = rows.withColumn("match", functions.coalesce("match", -1 - functions.col("row")))
    added = match_header(right.header, left.header)
    theirs = [f"match_{name}" for name in right.columns]
    rows = rows.join(right.cells.toDF(*theirs, "match"), "match", "left").orderBy("row")
    header = [*left.header, *added]
    return rows.select(*left.columns, *theirs, "score").toDF(*header, unused_name("score", header))


def _blended(blend: Blend, batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        scores = blend.scores(*(batch[name].to_numpy() for name in ("score", "cosine", "ngrams")))
        yield batch.drop_columns(["score"]).append_column("score", pa.array(scores))
