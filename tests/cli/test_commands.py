import csv
import io
import json
import os
import re
import shutil

import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.cli import demo
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data import Splits
from keras_mpcnn.data.demo import demo_splits
from keras_mpcnn.runtime import streaming
from keras_mpcnn.training.state import TrainingState
from tests.support import (
    ROOT,
    SMALL,
    WORDS,
    class_pairs,
    graded_pairs,
    python,
    ranked_pairs,
    settings,
    write_csv,
)


@pytest.mark.slow
@pytest.mark.processes
def test_from_a_file_to_a_prediction_in_an_ascii_locale(vectors, tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    names = ["Différent", "même"]
    data = write_csv(folder / "paires é.csv", class_pairs(300, names))
    ascii_only = {"env": os.environ | {"LANG": "C", "LC_ALL": "C"}, "cwd": folder}
    options = settings(SMALL | {"learning_rate": 0.01, "positive_label": "même"})
    vectors = shutil.copytree(vectors, folder / "vecteurs é")

    trained = python(
        "-m",
        "keras_mpcnn",
        "train",
        data,
        "--out",
        "modèle",
        "--vectors",
        vectors,
        "--epochs",
        3,
        "--test",
        write_csv(tmp_path / "épreuve.csv", class_pairs(100, names, seed=1)),
        "--json",
        *options,
        **ascii_only,
    )
    assert trained.returncode == 0, trained.stderr
    summary = json.loads(trained.stdout)
    assert (summary["task"], len(summary["history"])) == ("classification", 3)
    assert summary["rows"]["dev"] == pytest.approx(30, abs=10)  # each pair's hash decides
    assert summary["test"]["accuracy"] > 0.75
    assert "'même' positive" in trained.stderr
    assert sorted(path.name for path in folder.iterdir()) == [
        "modèle",
        "paires é.csv",
        "vecteurs é",
    ]
    assert str(tmp_path) not in "".join(
        path.read_text() for path in (folder / "modèle").glob("*.[jm][sd]*")
    )

    predicted = python(
        "-X",
        "importtime",
        "-m",
        "keras_mpcnn",
        "predict",
        "modèle",
        "the café opens",
        "The CAFE opens",
        **ascii_only,
    )
    assert predicted.stdout.split()[1] == "même"
    assert "tensorflow" not in predicted.stderr


def test_the_demo_tests_on_distinct_pairs_of_unseen_texts():
    splits = demo_splits()
    seen, pairs = {*splits.train.text_a, *splits.train.text_b}, splits.test
    assert not seen & {*pairs.text_a, *pairs.text_b}
    assert len({*map(frozenset, zip(pairs.text_a, pairs.text_b, strict=True))}) == len(pairs)


@pytest.mark.slow
@pytest.mark.examples
def test_the_demo_saves_and_compares_both_models(mpcnn, bert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(bert, DEFAULT_VECTORS)
    splits = (pairs.take(range(0, len(pairs), 20)) for pairs in vars(demo_splits()).values())
    monkeypatch.setattr(demo, "demo_splits", lambda: Splits(*splits))
    monkeypatch.setattr(demo, "_TEACHER_PAIRS", 200)
    monkeypatch.setattr(TrainingState, "is_finished", lambda progress, _: progress.epochs > 0)
    result = mpcnn("demo", "--out", "demo")
    assert result.code == 0, result.err
    assert "model-labelled" in result.err

    accurate, fast = Matcher.load("demo-accurate").metrics, Matcher.load("demo").metrics
    shown = dict(re.findall(r"(?m)^\| (\w[\w ]*?) +\| +([\d.]+) +\| +[\d,]+ +\|$", result.out))
    saved = {"untuned MiniLM": accurate["baseline"], "accurate": accurate, "fast": fast}
    assert shown == {name: f"{own['test']['accuracy']:.3f}" for name, own in saved.items()}


def test_predict_keeps_the_order_and_the_columns(mpcnn, ranking, tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 150)
    rows = [(f"{i:03}", a, b, "=1+1") for i, (a, b, _) in enumerate(graded_pairs(400))]
    data = write_csv(tmp_path / "in.csv", rows, ("id", "question", "answer", "score"))
    expected = ranking.matcher.predict([row[1:3] for row in rows])

    as_json = mpcnn(
        "predict", ranking.folder, "--input", data, "--json", "--out", tmp_path / "out.csv"
    ).json
    assert [row["score"] for row in as_json] == pytest.approx(expected, abs=1e-4)
    printed = mpcnn("predict", ranking.folder, "--input", data).out
    assert (
        printed.splitlines() == (tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines()
    )
    header, *table = csv.reader(io.StringIO(printed))
    assert header == ["id", "question", "answer", "score", "predicted_score", "label"]
    assert [tuple(row[:4]) for row in table] == [(*row[:3], "'=1+1") for row in rows]
    assert [(float(row[4]), int(row[5])) for row in table] == [
        (row["score"], row["label"]) for row in as_json
    ]


def test_predict_one_pair(mpcnn, similarity, multiclass):
    (result,) = mpcnn("predict", similarity.folder, "a dog", "", "--json").json
    assert result == {
        "score": pytest.approx(similarity.matcher.predict([("a dog", "")])[0], abs=1e-4)
    }
    assert float(mpcnn("predict", similarity.folder, "a dog", "").out) == round(result["score"], 4)
    (result,) = mpcnn("predict", multiclass.folder, "--json", "a dog", "a dog").json
    assert result["probabilities"][result["label"]] == result["score"]


def test_evaluate_rank_and_export(mpcnn, ranking, tmp_path):
    data = write_csv(tmp_path / "dev.csv", ranking.dev)
    evaluation = mpcnn("evaluate", ranking.folder, data, "--json").json
    assert (evaluation["rows"], list(evaluation["baseline"])) == (120, ["map", "mrr", "f1"])
    assert f"{evaluation['metrics']['map']:.4f}" in mpcnn("evaluate", ranking.folder, data).out

    (tmp_path / "candidates.txt").write_text("red boat on river\nthe dog eats bread\ncat\n")
    hits = mpcnn(
        "rank",
        ranking.folder,
        "dog eats bread",
        "--candidates",
        tmp_path / "candidates.txt",
        "--top-k",
        2,
        "--json",
    ).json
    assert (len(hits), hits[0]["corpus_id"]) == (2, 1)

    report = mpcnn("export", ranking.folder, "--out", tmp_path / "m.onnx", "--json").json
    assert report["bytes"] == (tmp_path / "m.onnx").stat().st_size


def test_convert(mpcnn, tmp_path):
    data = write_csv(
        tmp_path / "in.csv",
        [("q1", "NA", "007", "Yes"), ("q1", "é", "null", "no")],
        ("qid", "question", "answer", "label"),
    )
    assert [json.loads(line) for line in mpcnn("data", "convert", data).out.splitlines()] == [
        {"text_a": "NA", "text_b": "007", "label": "Yes", "group": "q1"},
        {"text_a": "é", "text_b": "null", "label": "no", "group": "q1"},
    ]


CLEAN = graded_pairs(40)


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (CLEAN, None),
        (
            [*CLEAN, ("red boat", "Green  DOOR on a river", 2.0)],
            "left out 1 row with a pair that is also in the dev",
        ),
        ([*CLEAN, ("a cat", "a dog", 1.5), ("A cat", "a dog", 4.5)], "conflicting labels: 1,"),
        ([(a, b, "yes") for a, b, _ in CLEAN], "one class"),
        ([*CLEAN, ("dog " * 2100, "cat", 2.0)], "1 of 82 training texts are cut"),
        ([*CLEAN, ("", "cat", 2.0)], "empty"),
        ([(f"собака ест хлеб {i}", b, g) for i, (_, b, g) in enumerate(CLEAN)], "multilingual"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_check_warns_of_exactly_what_is_wrong(mpcnn, vectors, tmp_path, rows, warning):
    dev = write_csv(
        tmp_path / "dev.csv", [*graded_pairs(20, 1), ("green door on a river", "red boat", 2.0)]
    )
    found = mpcnn(
        "data",
        "check",
        write_csv(tmp_path / "in.csv", rows),
        "--dev",
        dev,
        "--vectors",
        vectors,
        "--json",
    ).json
    assert found["rows"] == len(rows)
    assert found["columns"] == {
        "text_a": "sentence1",
        "text_b": "sentence2",
        "label": "label",
        "group": None,
    }
    assert [warning in text for text in found["warnings"]] == ([True] if warning else [])


def test_check_counts_groups_with_no_positive(mpcnn, vectors, tmp_path):
    rows = ranked_pairs(5) + [("a lone question", word, 0) for word in WORDS[:6]]
    result = mpcnn("data", "check", write_csv(tmp_path / "in.csv", rows), "--vectors", vectors)
    assert "Task: ranking" in result.out
    assert "1 of 6 groups have no positive" in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "nowhere.csv", "--out", "MODEL"], "nowhere.csv"),
        (["train", "DATA", "--out", "MODEL", "--set", "dropuot=0.1"], "Did you mean dropout"),
        (["train", "DATA", "--out", "MODEL", "--set", "dropout"], "has no value"),
        (["train", "DATA", "--out", "MODEL", "--epochs", "0"], "at least 1"),
        (["train", "DATA", "--out", "MODEL", "--task", "ranking"], "needs two labels"),
        (["train", "DATA", "--out", "MODEL", "--vectors", "missing.vec"], "no such file"),
        (["report", "MODEL", "DATA", "--out", "DATA"], "also an input"),
        (["predict", "MODEL", "--input", "DATA", "--out", "DATA"], "also an input"),
        (["dedupe", "MODEL", "DATA", "--out", "DATA"], "also an input"),
        (["link", "MODEL", "nowhere.csv", "DATA", "--out", "DATA"], "also an input"),
        (["suggest", "MODEL", "a.txt", "--exclude", "DATA", "--out", "DATA"], "also an input"),
        (
            ["search", "MODEL", "a", "--corpus", "DATA", "--index", "NEW", "--out", "NEW"],
            "an input",
        ),
        (["search", "MODEL", "a", "--corpus", "nowhere.txt", "--index", "MODEL"], "something else"),
        (["train", "DATA", "--teacher", "MODEL", "--out", "MODEL"], "also an input"),
        (["train", "DATA", "--tensorboard", "NEW", "--out", "NEW"], "nothing but the model"),
        (["predict", "MODEL", "a", "b", "--threads", "0"], "--threads 0 is not a number"),
        (["predict", "MODEL", "only one"], "two texts"),
        (["predict", "nowhere", "a", "b"], "not a model folder"),
        (["predict", "MODEL", "a", "b", "--out", "scores.pdf"], "scores.pdf"),
        (["rank", "MODEL", "a", "--candidates", "nowhere.txt"], "nowhere.txt"),
    ],
)
def test_bad_input_exits_with_2_and_harms_no_model(mpcnn, similarity, tmp_path, arguments, message):
    model = shutil.copytree(similarity.folder, tmp_path / "model")
    paths = {"MODEL": model, "DATA": write_csv(tmp_path / "in.csv", CLEAN)}
    paths["NEW"] = tmp_path / "new.csv"
    result = mpcnn(*(paths.get(argument, argument) for argument in arguments))
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert Matcher.load(model).metrics == similarity.matcher.metrics


def test_standard_input_and_a_castor_folder_are_inputs_too(
    mpcnn, similarity, tmp_path, monkeypatch
):
    data = write_csv(tmp_path / "in.csv", CLEAN)
    with data.open(encoding="utf-8") as file:
        monkeypatch.setattr("sys.stdin", file)
        piped = mpcnn("predict", similarity.folder, "--input", "-", "--out", data)
    for name, line in {"a.toks": "a dog", "b.toks": "a cat", "sim.txt": "3"}.items():
        (tmp_path / name).write_text(line)
    castor = mpcnn("report", similarity.folder, tmp_path, "--out", tmp_path / "sim.txt")
    assert "also an input" in piped.err
    assert "also an input" in castor.err


def test_a_printed_hit_carries_its_id(mpcnn, similarity, tmp_path):
    rows = [("F-3", "a red boat"), ("F-4", "the dog eats bread")]
    faq = write_csv(tmp_path / "faq.csv", rows, ["id", "question"])
    found = mpcnn("search", similarity.folder, "a dog eats", "--corpus", faq, "--top-k", 1)
    assert found.out.rstrip().split("\t")[1:] == ["1", "the dog eats bread", "F-4"]


def test_a_ranked_hit_carries_its_row_as_in_search(mpcnn):
    model, table = ROOT / "tests/formats/model-1", ROOT / "tests/cli/rank-ids.csv"
    hits = mpcnn("rank", model, "password", "--candidates", table, "--json").json
    assert {hit["corpus_id"]: hit["row"] for hit in hits} == {
        0: {"id": "D1", "url": "/help/1"},
        1: {"id": "D2", "url": "/help/2"},
    }
    assert hits == Matcher.load(model).rank("password", table)
    printed = mpcnn("rank", model, "password", "--candidates", table).out
    assert printed == mpcnn("search", model, "password", "--corpus", table).out


@pytest.mark.parametrize("output", [[], ["--json"]])
def test_predict_with_every_row_skipped(mpcnn, similarity, tmp_path, output):
    (data := tmp_path / "in.csv").write_text("text_a,text_b,n\nx,y,1,2\n")
    result = mpcnn("predict", similarity.folder, "--input", data, "--skip-bad-rows", *output)
    assert (result.code, result.out) == (2, "")
    assert "every row is bad" in result.err
