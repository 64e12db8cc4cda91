"""What runs on the executors. It is a module of its own, so that its session outlives a task."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # before onnxruntime is imported
import numpy as np
import onnxruntime
import pyarrow as pa
from pyspark import SparkFiles, TaskContext

MAX_PAIRS, MAX_CHARACTERS = 128, 100_000  # of a batch, with its padding


@cache
def session(model: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = TaskContext.get().cpus()
    return onnxruntime.InferenceSession(SparkFiles.get(model), options)


@cache
def hub_tokenizer(vocabulary: str) -> Any:
    from tokenizers import Tokenizer

    rules = json.loads(Path(SparkFiles.get(vocabulary)).read_bytes())
    tokenizer = Tokenizer.from_str(json.dumps(rules["tokenizer.json"]))
    tokenizer.enable_truncation(rules["max_tokens"])
    tokenizer.enable_padding()
    return tokenizer


def ids_of(texts: np.ndarray, vocabulary: str) -> np.ndarray:
    """The model adds its own start and end tokens. Ids are 1 higher, since 0 pads."""
    rows = hub_tokenizer(vocabulary).encode_batch([*texts], add_special_tokens=False)
    ids = np.array([np.add(row.ids, 1) * row.attention_mask for row in rows], np.int32)
    return np.pad(ids, [(0, 0), (0, 1)])  # or empty texts would have no column


def with_scores(
    model: str, vocabulary: str | None, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        a, b = (batch[name].to_numpy(zero_copy_only=False) for name in ("text_a", "text_b"))
        lengths = {
            row: max(len(one), len(other), 1)
            for row, (one, other) in enumerate(zip(a, b, strict=True))
            if None not in (one, other)
        }
        rows = sorted(lengths, key=lambda row: -lengths[row])  # like lengths need less padding
        scores = np.full(len(batch), np.nan, np.float32)
        while rows:
            size = np.clip(MAX_CHARACTERS // lengths[rows[0]], 1, MAX_PAIRS)
            part, rows = rows[:size], rows[size:]
            inputs = {"text_a": a[part], "text_b": b[part]}
            if vocabulary:
                inputs = {
                    "ids_a": ids_of(a[part], vocabulary),
                    "ids_b": ids_of(b[part], vocabulary),
                }
            scores[part] = session(model).run(["score"], inputs)[0]
        yield batch.append_column("score", pa.array(scores, mask=np.isnan(scores)))
