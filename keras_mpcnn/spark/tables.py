"""A Spark DataFrame as numbered rows, each with the text that one machine would read in it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame, functions

from keras_mpcnn.data import Texts, read_texts
from keras_mpcnn.data.cells import folded
from keras_mpcnn.data.options import TextColumns
from keras_mpcnn.jobs.constraints import Constraints, keys_of
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.retrieval.sparse_rows import ENOUGH_ROWS, without_sparse_rows
from keras_mpcnn.spark.workers import kept, quiet

_ROW_BITS = 33  # of Spark's increasing ids. The bits above them are the partition's number


@dataclass(frozen=True)
class Table:
    """The user's columns are named by their positions, so that no name of ours can clash."""

    header: list[str]
    cells: DataFrame  # c0, c1, ..., row
    # row, text, keys (as in `Constraints`) and original, which is the same for all copies.
    # A row that can match nothing is not among them.
    texts: DataFrame

    @classmethod
    def read(
        cls,
        matcher: Matcher,
        frame: DataFrame,
        role: str,
        text: TextColumns | None,
        same: TextColumns | None,
    ) -> Self:
        header, answers = frame.columns, matcher._fitted.trained.matching.answers
        cells = numbered(frame.toDF(*(f"c{at}" for at in range(len(header)))), "row")
        name = f"the first rows of the {'right ' * (role == 'text_b')}table"
        first_rows = cells.drop("row").limit(ENOUGH_ROWS).toArrow().rename_columns(header)
        head = matcher._read_texts(first_rows, role, {"text": text}, keep_cells=True, name=name)
        matcher._warn_of_unreadable(head.texts)
        joined = [f"c{at}" for at in head.text_positions]
        equal = [f"c{at}" for at in head.positions_of(same, "same")] if same and head else None
        needed = [*dict.fromkeys([*joined, *(equal or ())])]
        drawn = cells.select(*needed).distinct().orderBy(functions.xxhash64(*needed))
        sample = _read(drawn.limit(ENOUGH_ROWS).toArrow(), joined)

        def with_texts(batches: Iterable[Any]) -> Iterator[Any]:
            for batch in filter(len, batches):
                with quiet():
                    table = _read(pa.table(batch.select(needed)), joined)
                    texts = without_sparse_rows(table, sample).texts
                rows, keys = batch["row"].to_pylist(), keys_of(table, equal)
                # Two copies that were labelled as no match are no copies.
                everyone = np.arange(len(rows))
                can_be_copy = Constraints.of_keys(texts, texts, keys, keys, answers).allow(
                    everyone, everyone
                )
                originals = [
                    own if is_free or not own else f"{own}\n{row}"
                    for own, is_free, row in zip(map(folded, texts), can_be_copy, rows, strict=True)
                ]
                columns = [batch["row"], texts, pa.array(keys.tolist(), pa.list_(pa.int64()))]
                yield pa.record_batch([*columns, originals], ["row", "text", "keys", "original"])

        schema = "row long, text string, keys array<long>, original string"
        texts = cells.select("row", *needed).mapInArrow(with_texts, schema)
        return cls(header, cells, kept(texts.where("original != ''")))

    @property
    def columns(self) -> list[str]:
        """The names of the user's columns in `cells`."""
        return self.cells.columns[:-1]


def numbered(frame: DataFrame, name: str) -> DataFrame:
    """With each row's position from 0. A window would bring all rows to one task."""
    frame = kept(frame.withColumn(name, functions.monotonically_increasing_id()))
    partition = functions.shiftright(name, _ROW_BITS).cast("int")
    sizes = counts_by(frame, partition)
    starts = [0, *accumulate(sizes.get(own, 0) for own in range(max(sizes, default=0)))]
    place = functions.col(name).bitwiseAND(2**_ROW_BITS - 1)
    return frame.withColumn(name, functions.get(functions.lit(starts), partition) + place)


def counts_by(frame: DataFrame, column: Column | str) -> dict[int, int]:
    return {row[0]: row[1] for row in frame.groupBy(column).count().collect()}


def texts_and_keys(table: Any) -> tuple[list[str], np.ndarray]:
    """From the Arrow table of a task."""
    keys = np.array(table["keys"].to_pylist(), np.int64)
    return table["text"].to_pylist(), keys if len(keys) else np.empty((0, 0), np.int64)


def _read(table: Any, columns: list[str]) -> Texts:
    with quiet():
        return read_texts(table, columns, keep_cells=True, name="a part of the table")
