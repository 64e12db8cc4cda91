"""Add a score to each row: spark-submit score.py MODEL.onnx PAIRS.parquet SCORED.parquet"""

import json
import sys
from functools import partial
from pathlib import Path

import worker
from pyspark.sql import SparkSession
from pyspark.sql.types import FloatType, StructField, StructType

if len(sys.argv) != 4:
    sys.exit(__doc__)
model, source, target = sys.argv[1:]

# A model that keeps its transformer's tokenizer has that in a file beside it.
beside = (Path(model).with_suffix(".vocabulary.json"), Path(model).with_name("vocabulary.json"))
vocabulary = next(filter(Path.exists, beside), None)
if vocabulary and json.loads(vocabulary.read_bytes())["tokenizer"] != "hub":
    vocabulary = None

spark = SparkSession.builder.appName("keras-mpcnn").getOrCreate()
for file in filter(None, (model, vocabulary)):
    spark.sparkContext.addFile(str(file))
spark.sparkContext.addPyFile(worker.__file__)

pairs = spark.read.parquet(source)
if not {"text_a", "text_b"} <= set(pairs.columns) or "score" in pairs.columns:
    sys.exit(f"{source}: it needs the columns text_a and text_b, and none named score.")
schema = StructType([*pairs.schema, StructField("score", FloatType())])
with_scores = partial(worker.with_scores, Path(model).name, vocabulary and vocabulary.name)
pairs.mapInArrow(with_scores, schema).write.parquet(target)
spark.stop()
