"""`link` and `dedupe` for Spark DataFrames. The workers need this package, but no TensorFlow."""

from pyspark.sql import DataFrame

from keras_mpcnn.data.options import TextColumns
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.deduplicating import choose_threshold
from keras_mpcnn.jobs.linking import checked_threshold
from keras_mpcnn.matcher import Matcher, StrPath
from keras_mpcnn.spark.deduplicating import clustered
from keras_mpcnn.spark.linking import linked
from keras_mpcnn.spark.tables import Table
from keras_mpcnn.spark.workers import Workers

__all__ = ["dedupe", "link"]

ROWS_PER_TASK = 250_000


def link(
    model: Matcher | StrPath,
    left: DataFrame,
    right: DataFrame,
    *,
    text: TextColumns | None = None,
    text_a: TextColumns | None = None,
    text_b: TextColumns | None = None,
    threshold: float | None = None,
    same: TextColumns | None = None,
    rows_per_task: int = ROWS_PER_TASK,
) -> DataFrame:
    """Give each row of one Spark DataFrame its best match in another, or none.

    Args:
        model: A fitted `Matcher`, or a model folder that the driver can read.
        left: The rows that need a match.
        right: The rows to choose from.
        text: The columns to compare, in both. By default, those that the model was trained with.
        text_a: The same for `left` alone.
        text_b: The same for `right` alone.
        threshold: The score that a match needs. By default, the model's.
        same: Columns of both tables that must be equal in a match, unless one is empty.
        rows_per_task: About how many rows of each table a task holds at once.

    Returns:
        What `mpcnn link` writes: each left row in order, the columns of its match, and `score`.
    """
    matcher = _checked(model, rows_per_task, left=left, right=right)
    threshold = checked_threshold(matcher._fitted.trained, threshold, "none")
    workers = Workers.of(matcher, left.sparkSession, rows_per_task)
    tables = (
        Table.read(matcher, frame, role, text if own is None else own, same)
        for frame, role, own in ((left, "text_a", text_a), (right, "text_b", text_b))
    )
    return linked(workers, *tables, threshold=threshold)


def dedupe(
    model: Matcher | StrPath,
    table: DataFrame,
    threshold: float | None = None,
    *,
    text: TextColumns | None = None,
    precision: float | None = None,
    same: TextColumns | None = None,
    rows_per_task: int = ROWS_PER_TASK,
) -> DataFrame:
    """Group the rows of a Spark DataFrame into clusters of duplicates.

    Args:
        model: A fitted `Matcher`, or a model folder that the driver can read.
        table: The rows.
        threshold: The score from which two rows are duplicates. By default, the model's.
        text: The columns to compare. By default, those that the model was trained with.
        precision: In place of a threshold, take the one that reached this precision on dev.
        same: Columns that must be equal in a cluster, but for empty cells.
        rows_per_task: As for `link`.

    Returns:
        Each row in order, with its `cluster`, `representative` and `score` as `mpcnn dedupe`
        writes them, and its own position from 0 as `row`.
    """
    matcher = _checked(model, rows_per_task, table=table)
    threshold = choose_threshold(matcher._fitted.trained, threshold, precision)
    workers = Workers.of(matcher, table.sparkSession, rows_per_task)
    return clustered(workers, Table.read(matcher, table, "text_a", text, same), threshold)


def _checked(model: Matcher | StrPath, rows_per_task: int, **frames: DataFrame) -> Matcher:
    for name, frame in frames.items():
        if not isinstance(frame, DataFrame):
            raise InputError(
                f"{name} is a {type(frame).__name__}, not a Spark DataFrame.\n"
                "Convert it with spark.createDataFrame, or use the methods of Matcher."
            )
    if rows_per_task < 1:
        raise InputError(f"{argument('rows_per_task')} is {rows_per_task}.\nIt must be at least 1.")
    return model if isinstance(model, Matcher) else Matcher.load(model)
