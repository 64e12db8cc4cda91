"""What runs on the executors. It is a module of its own, so that its session outlives a task."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # before onnxruntime is imported
import numpy as np
import onnxruntime
import pyarrow as pa
from pyspark import SparkFiles, TaskContext


@cache
def session(model: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = TaskContext.get().cpus()
    return onnxruntime.InferenceSession(SparkFiles.get(model), options)


def with_scores(model: str, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        a, b = (batch[name].to_numpy(zero_copy_only=False) for name in ("text_a", "text_b"))
        rows = [row for row in range(len(batch)) if None not in (a[row], b[row])]
        rows.sort(key=lambda row: max(len(a[row]), len(b[row])))  # like lengths need less padding
        scores = np.full(len(batch), np.nan, np.float32)
        for start in range(0, len(rows), 128):
            part = rows[start : start + 128]
            scores[part] = session(model).run(["score"], {"text_a": a[part], "text_b": b[part]})[0]
        yield batch.append_column("score", pa.array(scores, mask=np.isnan(scores)))
