"""`link` and `dedupe` on Spark in local mode, beside their results on one machine."""

import os
import random
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pyspark.sql import SparkSession

from keras_mpcnn import InputError, Matcher, spark
from keras_mpcnn.jobs.deduplicating import pair_counts, summarize_pair_counts
from keras_mpcnn.spark import candidates
from keras_mpcnn.spark.deduplicating import _connected
from keras_mpcnn.spark.workers import Workers

TEXT = ["name", "street", "city"]


def people(count):
    """Two tables. Half of the rows have a match, with a typing error."""
    draw = random.Random(0)

    def word():
        return "".join(draw.choice("bdfgklmnprst") + draw.choice("aeiou") for _ in range(3))

    def person():
        street = f"{draw.randrange(999)} {word()} road"
        return [f"{word()} {word()}", street, draw.choice(["Leeds", "York"]), draw.choice("xy")]

    left = [person() for _ in range(count)]
    right = [[f"{name[:4]}{name[5:]}", *rest] for name, *rest in left[: count // 2]]
    right += [person() for _ in range(count // 2)]
    for row in right[::7]:
        row[-1] = draw.choice(["x", "y", None])
    left += [[None] * 4, [None, None, "Leeds", "x"]]
    right += [[None, None, "Leeds", "x"]]
    draw.shuffle(right)
    return (pd.DataFrame(rows, columns=[*TEXT, "a.kind"], dtype=object) for rows in (left, right))


LEFT, RIGHT = people(400)
BOTH = pd.concat([LEFT, RIGHT], ignore_index=True)


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    blocked = tmp_path_factory.mktemp("blocked")
    for name in ("tensorflow", "keras"):
        (blocked / f"{name}.py").write_text("raise ImportError('not on the workers')")
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": False}
    settings |= {"sql.shuffle.partitions": 3, "executorEnv.PYTHONPATH": str(blocked)}
    builder = SparkSession.builder.master("local[2]")
    with builder.config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate() as own:
        yield own


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    """With two labels that go against the texts."""
    twin = RIGHT.index[RIGHT["street"] == LEFT["street"][1]][0]
    labels = pd.DataFrame({"left_id": [300, 1], "right_id": [5, twin], "label": [1, 0]})
    folder = tmp_path_factory.mktemp("linker") / "model"
    Matcher().fit(LEFT, right=RIGHT, text=TEXT, labels=labels).save(folder)
    return Matcher.load(folder)


def frame(session, table):
    schema = ", ".join(f"`{name}` string" for name in table)
    return session.createDataFrame(
        session.sparkContext.parallelize(table.values.tolist(), 4), schema
    )


def with_copies(table):
    """Most rows are then one text, and all in the last partitions."""
    return pd.concat([table, table.iloc[[3] * 3000]], ignore_index=True)


def assert_same(found, expected):
    found = found.toPandas()
    for name in expected:
        if name == "score":
            np.testing.assert_allclose(found[name], expected[name].astype(float), atol=1e-5)
        else:
            assert found[name].fillna("").tolist() == expected[name].fillna("").tolist(), name


@pytest.mark.parametrize(("same", "rows_per_task"), [(None, 10_000), ("a.kind", 150)])
def test_link_gives_the_result_of_one_machine(session, linker, same, rows_per_task):
    left = with_copies(LEFT)
    frames = frame(session, left), frame(session, RIGHT)
    found = spark.link(linker, *frames, same=same, rows_per_task=rows_per_task)
    expected = linker.link(left, RIGHT, same=same, as_table=True)
    assert found.columns == [*expected]
    if same:  # each shard proposes its own candidates, so a row with no match may find a better one
        expected = expected.drop(columns="score")
    assert_same(found, expected)
    assert expected["match_name"][300] == RIGHT["name"][5]
    assert expected["match_name"][:200].notna().sum() > 170
    assert pd.isna(expected["match_name"][1])


def test_dedupe_gives_the_result_of_one_machine(session, linker):
    table = with_copies(BOTH)
    found = spark.dedupe(linker, frame(session, table), same="a.kind")
    expected = linker.dedupe(table, same="a.kind", as_table=True)
    assert_same(found, expected.assign(row=range(len(table))))
    assert 580 < expected["cluster"].nunique() < 640


def test_many_buckets_and_a_bound_miss_little(session, linker, monkeypatch):
    monkeypatch.setattr(candidates, "FEWEST_QUERIES", 0)
    found = spark.dedupe(linker, frame(session, BOTH), rows_per_task=80).toPandas()
    counts = pair_counts(found["cluster"], linker.dedupe(BOTH))
    assert summarize_pair_counts(counts)["f1"] > 0.98


def test_a_chain_through_many_tasks_is_one_group(session, linker):
    ids = np.random.default_rng(0).permutation(60).tolist()
    pairs = [*pairwise(ids[:50]), (100, 101)]
    workers = Workers.of(linker, session, rows_per_task=1)
    groups = dict(_connected(workers, session.createDataFrame(pairs, "a long, b long")).collect())
    assert groups == dict.fromkeys(ids[:50], min(ids[:50])) | {100: 100, 101: 100}


def test_an_empty_table_and_bad_arguments(session, linker):
    left, nothing = frame(session, LEFT[:3]), frame(session, RIGHT[:0])
    assert [row["score"] for row in spark.link(linker, left, nothing).collect()] == [None] * 3
    assert spark.dedupe(linker, nothing).count() == 0
    with pytest.raises(InputError, match="right is a DataFrame, not a Spark DataFrame"):
        spark.link(linker, left, RIGHT)
    with pytest.raises(InputError, match="titel"):
        spark.dedupe(linker, left, text="titel")
