import hashlib
import json
from pathlib import Path

import pytest

from keras_mpcnn.data import Pairs, read_pairs, read_split, read_splits, stream_pairs
from keras_mpcnn.data.benchmark_files import ORIGINS

REAL_DATA = Path(__file__).parents[3] / "shared/data"


@pytest.fixture
def real_data(monkeypatch):
    if not REAL_DATA.is_dir():
        pytest.skip("the benchmarks are not beside the checkout")
    monkeypatch.setenv("MPCNN_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture
def made_up_data(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("MPCNN_DATA", str(tmp_path))
    return lambda name, *lines: saved("\n".join(lines), name)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("sick", [4500, 500, 4927]),
        ("msrvid", [600, 150, 750]),
        ("stsb", [5749, 1500, 1379]),
        ("trecqa", [53417, 1117, 1442]),
        ("wikiqa", [8672, 1130, 2351]),
        ("msrp", [4076, None, 1725]),
        ("snli", [26279, 9842, 9824]),
    ],
)
def test_the_published_sizes(name, sizes, real_data):
    splits = read_splits(name)
    assert [split and len(split) for split in (splits.train, splits.dev, splits.test)] == sizes
    assert (splits.test.groups is not None) == name.endswith("qa")


def test_the_checksums_are_those_of_the_real_files(real_data):
    for name, origin in ORIGINS.items():
        if origin.sha256:
            assert hashlib.sha256((real_data / name).read_bytes()).hexdigest() == origin.sha256


@pytest.mark.parametrize(
    ("name", "file", "options"),
    [
        ("sick", "SICK_test_annotated.txt", {"label": "relatedness_score"}),
        ("msrp", "msr_paraphrase_test.txt", {}),
        ("stsb", "sts-test.csv", {"text_a": 6, "text_b": 7, "label": 5}),
    ],
)
def test_detection_agrees_with_the_benchmarks_own_reader(name, file, options, real_data):
    assert read_pairs(real_data / name / file, **options) == read_split(name, "test")


def test_trecqa_from_its_source_files_is_the_prepared_one(real_data, tmp_path, monkeypatch, said):
    (tmp_path / "trecqa").mkdir()
    for file in (real_data / "trecqa").glob("*.xml"):
        (tmp_path / "trecqa" / file.name).symlink_to(file)
    monkeypatch.setenv("MPCNN_DATA", str(tmp_path))
    splits = read_splits("trecqa")
    assert "small TRAIN set" in said()
    assert splits.train == read_pairs(real_data / "trecqa/train")
    assert splits.dev == read_pairs(real_data / "trecqa/clean-dev")
    assert splits.test == read_pairs(real_data / "trecqa/clean-test")


def test_trecqa_keeps_questions_with_both_kinds_of_answer(made_up_data):
    made_up_data(
        "trecqa/TEST.xml",
        *["<QApairs id='1'>", "<question>", "Who\t?", "WP\t.", "</question>"],
        *["<positive>", "She\tdid", "</positive>", "<negative>", "Rain", "</negative>"],
        *["<QApairs id='2'>", "<question>", "Why", "</question>", "<positive>", "So"],
    )
    assert read_split("trecqa", "test") == Pairs(["who ?"] * 2, ["she did", "rain"], [1, 0], [1, 1])


def test_wikiqa_leaves_out_unanswered_questions(made_up_data, said):
    header = "QuestionID\tQuestion\tSentence\tLabel"
    made_up_data("wikiqa/WikiQA-test.tsv", header, 'Q1\tWho?\t"She\t1', 'Q2\tWhy?\tSo"\t0')
    assert read_split("wikiqa", "test") == Pairs(["Who?"], ['"She'], [1], ["Q1"])
    assert "left out 1 question with no relevant answer" in said()
    with stream_pairs("wikiqa") as stream:
        assert [texts for _, *texts in stream] == [["Who?", '"She']]


def test_snli_says_what_it_lacks(made_up_data, said):
    rows = [{"gold_label": label, "sentence1": "a", "sentence2": "b"} for label in ("-", "neutral")]
    made_up_data("snli/snli_1.0_train_slice.jsonl", *map(json.dumps, rows))
    assert read_pairs("snli").labels == ["neutral"]
    assert "only a slice" in (told := said())
    assert "line 1: the row is unlabelled (its label is -)" in told


def test_a_benchmark_takes_options_and_a_file_of_its_name_wins(made_up_data, tmp_path, monkeypatch):
    header = "sentence_A\tsentence_B\trelatedness_score\tentailment_judgment"
    made_up_data("sick/SICK_train.txt", header, "a\tb\t4.5\tNEUTRAL")
    made_up_data("stsb", "a,b,label", "x,y,1")
    monkeypatch.chdir(tmp_path)
    assert read_pairs("sick").labels == [4.5]
    assert read_pairs("sick", label="entailment_judgment").labels == ["NEUTRAL"]
    assert read_pairs("stsb").text_a == ["x"]
