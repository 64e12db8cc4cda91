"""The model on Spark's workers, and how work is shared out among them."""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
from pyspark import Broadcast, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DoubleType, StructField, StructType

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.threads import using_threads
from keras_mpcnn.fitted import FittedModel
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.trained import TrainedModel


@dataclass(frozen=True)
class Workers:
    """A task's function may hold this. Each Python worker opens the model once."""

    model: "Broadcast[FittedModel]"
    cores: int
    rows_per_task: int

    @classmethod
    def of(cls, matcher: Matcher, spark: SparkSession, rows_per_task: int) -> Self:
        context = spark.sparkContext
        return cls(context.broadcast(matcher._fitted), context.defaultParallelism, rows_per_task)

    @property
    def trained(self) -> TrainedModel:
        return self.model.value.trained

    @contextmanager
    def scorer(self) -> Iterator[Scorer]:
        """On the cores of the task, or in the driver on all of them."""
        task = TaskContext.get()
        with quiet(), using_threads(math.ceil(task.cpus()) if task else None):
            yield self.model.value.scorer.for_one_job()

    def tasks_for(self, rows: int) -> int:
        """Spark would size its partitions by their bytes, and so leave cores with no scoring."""
        return max(self.cores, math.ceil(rows / self.rows_per_task))

    def scored(self, pairs: DataFrame, tasks: int) -> DataFrame:
        """With a `score` in place of the columns `text_a` and `text_b`."""
        others = [field for field in pairs.schema if field.name not in ("text_a", "text_b")]

        def score(batches: Iterable[Any]) -> Iterator[Any]:
            for batch in batches:
                with self.scorer() as scorer:
                    scores = scorer.scores(batch["text_a"].to_pylist(), batch["text_b"].to_pylist())
                rest = batch.select([field.name for field in others])
                yield rest.append_column("score", pa.array(scores, pa.float64()))

        schema = StructType([*others, StructField("score", DoubleType())])
        return pairs.repartition(tasks).mapInArrow(score, schema)


def kept(frame: DataFrame) -> DataFrame:
    """Computed once. With a checkpoint directory, it also survives the loss of an executor."""
    has_directory = frame.sparkSession.sparkContext.getCheckpointDir()
    return frame.checkpoint() if has_directory else frame.localCheckpoint()


@contextmanager
def quiet() -> Iterator[None]:
    """What a part of a table has to say would be wrong of the whole."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
