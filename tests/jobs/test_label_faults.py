import pytest

from keras_mpcnn import InputError, Matcher, Pairs, read_pairs
from keras_mpcnn.data import ReadOptions
from keras_mpcnn.jobs.label_faults import without_stray_labels
from keras_mpcnn.jobs.sources import read_sources
from tests.support import ROOT, write_csv

FAULTS = ROOT / "tests/data/samples/faults"


def rows(labels):
    return [(f"first {row}", f"second {row}", label) for row, label in enumerate(labels)]


def test_a_stray_label_is_a_bad_row(mpcnn, capsys):
    path = FAULTS / "stray-label.csv"
    assert 'line 6: the label "11" looks like a slip' in mpcnn("data", "check", path).err
    train = read_sources(path, options=ReadOptions(skip_bad_rows=True)).train
    assert (len(train), set(train.labels)) == (35, {0, 1})
    assert "skipped 1 bad row. The first is line 6" in capsys.readouterr().err


@pytest.mark.parametrize(
    "labels",
    [
        [2, *[0, 1] * 10],
        [10, 11, *[0, 1] * 10],
        ["yse", *["yes", "no"] * 10],
        ["?", *["same", "close", "apart"] * 10],
        [45, *[1, 2.5, 3, 4.5, 5] * 5],
        [-99, *[0, 1, 2, 3] * 6],
    ],
    ids=lambda labels: str(labels[0]),
)
def test_more_stray_labels(labels):
    for data in (rows(labels), read_pairs(rows(labels)), Pairs(*zip(*rows(labels), strict=True))):
        with pytest.raises(InputError, match=r"row 1: the label .* looks like a slip"):
            read_sources(data)


@pytest.mark.parametrize(
    "labels",
    [
        [1, *[0] * 40],
        [0, 1, 1, 2, 0, 1],
        [0, *[3, 4, 5] * 10],
        [5, *[1, 2, 3, 4] * 10],
        [name for size, name in enumerate("abcdeghi", 1) for _ in range(size)],
    ],
    ids=["one positive", "few rows", "a low grade", "a high grade", "a long tail"],
)
def test_rare_labels_that_are_meant(labels):
    assert read_sources(rows(labels)).train.labels == labels


def test_a_class_of_the_starting_model_is_not_stray():
    pairs = read_pairs(rows(["neutral", *["same", "apart"] * 10]))
    assert without_stray_labels(pairs, False, ["apart", "neutral", "same"]) == pairs


def test_labels_that_are_still_to_be_filled_in(tmp_path):
    path = FAULTS / "unfilled.csv"
    for data in ([path], [read_pairs(path)], [rows([0, 1]), path]):
        with pytest.raises(InputError, match='the label column "label" has not been filled in'):
            read_sources(*data)
    path = write_csv(tmp_path / "a.csv", rows([""] * 9), ["text_a", "text_b", "Urteil"])
    with pytest.raises(InputError, match='"Urteil" has not been filled in'):
        read_sources(path)
    path = write_csv(tmp_path / "b.csv", rows([1, 0, *[""] * 9]), ["text_a", "text_b", "Urteil"])
    with pytest.raises(InputError, match="line 4: the label is empty"):
        read_sources(path)
    path = write_csv(tmp_path / "c.csv", rows([""] * 9), ["text_a", "text_b", "notes"])
    assert read_sources(path).train.labels is None


def test_a_text_with_two_intents_is_named_by_its_lines(vectors):
    warnings = Matcher(vectors=vectors).check(FAULTS / "two-intents.csv")["warnings"]
    assert 'two values of "intent" on lines 14 and 26 ("where is my parcel")' in warnings[0]
