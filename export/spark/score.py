"""Add a score to each row: spark-submit score.py MODEL.onnx PAIRS.parquet SCORED.parquet"""

import sys
from functools import partial
from pathlib import Path

import worker
from pyspark.sql import SparkSession
from pyspark.sql.types import FloatType, StructField, StructType

if len(sys.argv) != 4:
    sys.exit(__doc__)
model, source, target = sys.argv[1:]

spark = SparkSession.builder.appName("keras-mpcnn").getOrCreate()
spark.sparkContext.addFile(model)
spark.sparkContext.addPyFile(worker.__file__)

pairs = spark.read.parquet(source)
if not {"text_a", "text_b"} <= set(pairs.columns) or "score" in pairs.columns:
    sys.exit(f"{source}: it needs the columns text_a and text_b, and none named score.")
schema = StructType([*pairs.schema, StructField("score", FloatType())])
pairs.mapInArrow(partial(worker.with_scores, Path(model).name), schema).write.parquet(target)
spark.stop()
