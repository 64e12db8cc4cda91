"""`jobs.deduplicating` on Spark. Matching pairs join rows into groups, and tasks cluster those."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, functions

from keras_mpcnn.data import Texts
from keras_mpcnn.data.results import MEMBER_COLUMNS
from keras_mpcnn.data.writing import unused_name
from keras_mpcnn.jobs.constraints import Constraints
from keras_mpcnn.jobs.deduplicating import NEIGHBOURS, dedupe, embedder_of
from keras_mpcnn.retrieval.bound import Bound
from keras_mpcnn.spark.candidates import Candidates
from keras_mpcnn.spark.tables import Table, numbered, texts_and_keys
from keras_mpcnn.spark.workers import Workers, kept

_PAIRS_PER_ROW = 20  # a task holds so many pairs of ids in the place of one row


def clustered(workers: Workers, table: Table, threshold: float) -> DataFrame:
    # Copies become one row, so that no task gets more than its share however many there are.
    chosen = functions.min("row").alias("id"), functions.max("text").alias("text")
    distinct = kept(table.texts.groupBy("original", "keys").agg(*chosen))
    heads = _heads(workers, distinct, _matches(workers, distinct, threshold), threshold)

    rows = table.texts.join(distinct.drop("text"), ["original", "keys"]).join(heads, "id", "left")
    rows = table.cells.select("row").join(rows, "row", "left")
    rows = kept(rows.select("row", "text", functions.coalesce("head", "id", "row").alias("head")))
    longest = functions.expr("max_by(struct(row, text), struct(length(text), -row))")
    clusters = rows.groupBy("head").agg(functions.min("row").alias("first"), longest.alias("own"))
    clusters = numbered(clusters.orderBy("first"), "cluster").selectExpr(
        "head", "cluster", "own.row as representative", "own.text as text_b"
    )
    rows = rows.join(clusters, "head")

    others = rows.where("row != representative").select("head", "text", "text_b").distinct()
    tasks = workers.tasks_for(distinct.count())
    scores = kept(workers.scored(others.withColumn("text_a", functions.col("text")), tasks))
    rows = rows.join(scores, ["head", "text"], "left").join(table.cells, "row").orderBy("row")
    is_own, highest = functions.expr("row = representative"), workers.trained.task.score_range[1]
    score = functions.when(is_own, float(highest)).otherwise(functions.col("score"))
    added = (unused_name(name, table.header) for name in (*MEMBER_COLUMNS, "row"))
    rows = rows.select(*table.columns, "cluster", "representative", score, "row")
    return rows.toDF(*table.header, *added)


def _matches(workers: Workers, distinct: DataFrame, threshold: float) -> DataFrame:
    """The pairs of ids `a` and `b` that reach the threshold, or were labelled as matches."""
    candidates = Candidates(workers, distinct, distinct)
    shortlists, labelled = candidates.found(embedder_of, NEIGHBOURS + 1)
    fit = partial(Bound.for_all_matches, threshold=threshold)
    pairs = candidates.admitted(shortlists, candidates.scored, fit).where("is_admitted")
    # Each pair once, in the order in which one machine scores it.
    for side in "ab":
        names = f"id as {side}", f"original as original_{side}"
        pairs = pairs.join(distinct.selectExpr(*names), side)
    is_in_order = "original_a < original_b or original_a = original_b and a < b"
    pairs = pairs.selectExpr(f"if({is_in_order}, a, b) as a", f"if({is_in_order}, b, a) as b")
    matches = candidates.scored(pairs.distinct()).where(functions.col("score") >= threshold)
    return kept(matches.select("a", "b").union(labelled.select("a", "b")).where("a != b"))


def _heads(workers: Workers, rows: DataFrame, matches: DataFrame, threshold: float) -> DataFrame:
    """For each `id` that has a match, the `head` of its cluster."""
    groups = _connected(workers, matches)
    tasks = workers.tasks_for(groups.count())
    groups = groups.select("id", functions.pmod(functions.xxhash64("group"), tasks).alias("task"))
    own_rows = rows.select("id", "text", "keys").join(groups, "id")
    own_matches = matches.join(groups.toDF("a", "task"), "a")

    def of_task(rows: Any, matches: Any) -> Any:
        rows = rows.sort_by("id")
        ids, (texts, keys) = rows["id"].to_numpy(), texts_and_keys(rows)
        pairs = np.searchsorted(ids, np.column_stack([matches[side].to_numpy() for side in "ab"]))
        known = Constraints.of_keys(texts, texts, keys, keys, workers.trained.matching.answers)
        with workers.scorer() as scorer:
            found = dedupe(scorer, Texts(texts), threshold, known, pairs)
        return pa.table({"id": ids, "head": ids[found.representatives]})

    lefts, rights = (
        own.repartition(tasks, "task").groupBy("task") for own in (own_rows, own_matches)
    )
    return kept(lefts.cogroup(rights).applyInArrow(of_task, "id long, head long"))


def _connected(workers: Workers, pairs: DataFrame) -> DataFrame:
    """For each `id` among the pairs, the lowest that a chain of them reaches, as `group`.

    Each task joins what it can, and each round goes on with the pairs between those results.
    """
    groups = pairs.selectExpr("explode(array(a, b)) as id").distinct()
    groups = groups.selectExpr("id", "id as group")
    while count := pairs.count():
        tasks = 1 + count // (_PAIRS_PER_ROW * workers.rows_per_task)
        parts = pairs.repartition(tasks, functions.least("a", "b"))
        lowest = parts.mapInArrow(_lowest_connected, "group long, lowest long")
        lowest = kept(lowest.groupBy("group").agg(functions.min("lowest").alias("lowest")))
        groups = groups.join(lowest, "group", "left")
        groups = kept(groups.selectExpr("id", "coalesce(lowest, group) as group"))
        for side in "ab":
            pairs = pairs.join(lowest.toDF(side, "lowest"), side).drop(side)
            pairs = pairs.withColumnRenamed("lowest", side)
        pairs = kept(pairs.where("a != b").distinct())
    return groups


def _lowest_connected(batches: Iterable[Any]) -> Iterator[Any]:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    parts = [np.array([batch[side].to_numpy() for side in "ab"]) for batch in batches]
    if parts:
        ids, ends = np.unique(np.hstack(parts), return_inverse=True)
        a, b = ends.reshape(2, -1)
        graph = coo_array((np.ones(len(a), bool), (a, b)), (len(ids), len(ids)))
        groups = connected_components(graph, directed=False)[1]
        lowest = ids[np.unique(groups, return_index=True)[1]]
        yield pa.record_batch([ids, lowest[groups]], ["group", "lowest"])
