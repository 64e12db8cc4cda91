import json
import os
import subprocess
import sys
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from keras_mpcnn import Matcher
from tests.support import ROOT, graded_pairs, with_matching


def run(recipe, *command, **options):
    return subprocess.run(
        [*map(str, command)],
        cwd=ROOT / "export" / recipe,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )


@pytest.mark.parametrize(
    "command", [("python", sys.executable, "score.py"), ("node", "node", "score.mjs")]
)
def test_scoring(command, matcher, onnx, pairs, tmp_path, monkeypatch):
    pairs = [*pairs, ("", "")]
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    home = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    result = run(*command, onnx, *chain(*pairs), env=home)
    assert result.returncode == 0, result.stderr
    assert not [*tmp_path.iterdir()]  # such as telemetry's device id
    np.testing.assert_allclose(json.loads(result.stdout), matcher.predict(pairs), atol=1e-4)


def test_node_searches_a_saved_index(matcher, ranking, pairs, tmp_path):
    corpus = [*dict.fromkeys(chain(*pairs)), *(a for a, _, _ in graded_pairs(100)), *["", " "] * 20]
    model, encoder, index = (tmp_path / name for name in ("model.onnx", "encoder.onnx", "index"))
    blend = {"model_weight": 0.5, "cosine_weight": 2.0, "ngram_weight": 6.0, "offset": 1.0}
    blended = with_matching(ranking.folder, blend=blend)
    for own, query in (
        (ranking.matcher, "the red dog sings"),
        (matcher, pairs[0][0]),
        (blended, "The  réd dogs 🙂 sing"),
    ):
        own.export(model)
        own.export(encoder, encoder=True)
        if index.exists():
            assert (
                "was not made with"
                in run("node", "node", "search.mjs", model, encoder, index, "a").stderr
            )
        expected = own.search(query, own.index(corpus, index))
        hits = json.loads(run("node", "node", "search.mjs", model, encoder, index, query).stdout)
        for hit in expected:
            hit.pop("span", None)
        assert hits == [hit | {"score": pytest.approx(hit["score"], abs=1e-4)} for hit in expected]


def test_spark(matcher, onnx, pairs, tmp_path):
    check_spark(matcher, onnx, pairs, tmp_path)


@pytest.mark.parametrize("keeps_its_tokenizer", ["unigram"], indirect=True)
def test_spark_takes_a_hub_tokenizer(keeps_its_tokenizer, pairs, tmp_path):
    folder = keeps_its_tokenizer
    check_spark(Matcher.load(folder), folder / "model.onnx", [*pairs[1:], ("", "")], tmp_path)


def check_spark(matcher, onnx, pairs, tmp_path):
    text_a, text_b = zip(*pairs * 20, ("no second text", None), strict=True)
    table = pa.table({"id": range(len(text_a)), "text_a": text_a, "text_b": text_b})
    (tmp_path / "pairs").mkdir()
    for part in range(4):
        pq.write_table(table[part * 120 : part * 120 + 120], tmp_path / f"pairs/{part}.parquet")

    local = {"driver.host": "127.0.0.1", "driver.bindAddress": "127.0.0.1", "ui.enabled": "false"}
    result = run(
        "spark",
        Path(sys.executable).with_name("spark-submit"),
        *("--master", "local[2]"),
        *chain(*(("--conf", f"spark.{name}={value}") for name, value in local.items())),
        *("score.py", onnx, tmp_path / "pairs", tmp_path / "scored"),
        env=os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"},
    )
    assert result.returncode == 0, result.stdout + result.stderr
    scored = pq.read_table(tmp_path / "scored").sort_by("id").to_pydict()
    assert (scored["text_a"], scored["score"][-1]) == (list(text_a), None)
    np.testing.assert_allclose(scored["score"][:-1], matcher.predict(pairs * 20), atol=1e-4)
