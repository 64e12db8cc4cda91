import numpy as np
import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, DatasetDict

from keras_mpcnn.data import Pairs, read_pairs, read_split, read_splits
from keras_mpcnn.errors import InputError

PAIRS = Pairs(["1", "b"], ["c", "d"], [0.0, 1.0], ["7", "7"])
COLUMNS = {"text_a": ["1", "b"], "text_b": ["c", "d"], "label": [0, 1], "group": [7, 7]}
ROWS = list(zip(*COLUMNS.values(), strict=True))


@pytest.mark.parametrize(
    "make",
    [
        lambda: PAIRS,
        lambda: ROWS,
        lambda: iter(ROWS),
        lambda: np.array(ROWS),
        lambda: COLUMNS,
        lambda: [dict(zip(COLUMNS, row, strict=True)) for row in ROWS],
        lambda: pd.DataFrame(COLUMNS, index=[5, 3]),
        lambda: pd.DataFrame(COLUMNS).convert_dtypes(),
        lambda: Dataset.from_dict(COLUMNS).with_format("numpy"),
    ],
)
def test_tables_in_memory(make):
    assert read_pairs(make()) == PAIRS


def test_options_reorder_a_list():
    rows = [(1, "first text", "second text")]
    assert read_pairs(rows, label=1) == Pairs(["first text"], ["second text"], [1.0])


def test_a_dataset_dict_brings_its_splits_and_class_names(said):
    def dataset(labels):
        columns = {"premise": ["a", "b"], "hypothesis": ["c", "d"], "label": labels}
        return Dataset.from_dict(columns).cast_column("label", ClassLabel(names=["no", "yes"]))

    data = DatasetDict(train=dataset([0, 1]), validation=dataset([1, 1]), test=dataset([-1, -1]))
    splits = read_splits(data)
    assert (splits.train.labels, splits.dev.labels) == (["no", "yes"], ["yes", "yes"])
    assert splits.test is None
    assert "the test set has no labels" in said()
    assert read_split(data, "dev") == splits.dev


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "no rows"),
        (Pairs([], []), "no rows"),
        (None, "not data that can be read"),
        (["one text", "another"], "too few columns of text"),
        ([("a", "b", 1), ("a", "b", 1), ("a", "b")], "row 3: it has too few fields"),
        ({"a": ["x"], "b": []}, "not columns of one length"),
        (pd.DataFrame({"a": ["x", None], "b": ["y", "z"]}), 'row 2: the text in "a" is missing'),
    ],
)
def test_bad_tables(data, message):
    with pytest.raises(InputError, match=message):
        read_pairs(data)


@pytest.mark.parametrize("column", [tuple, np.array, lambda cells: pd.Series(cells, index=[9, 0])])
def test_pairs_keep_plain_lists(column):
    pairs = Pairs(*map(column, COLUMNS.values()))
    assert pairs == PAIRS
    assert [type(pairs.text_a[0]), type(pairs.labels[0])] == [str, float]
    assert pairs.take([1]) == Pairs(["b"], ["d"], [1], [7])


def test_boolean_labels_are_classes():
    assert Pairs(["a"], ["b"], [np.True_]).labels == ["true"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (("a text", "another"), "text_a is a str, not a column"),
        ((["a"], np.array([["b"]])), "text_b is a ndarray, not a column"),
        ((["a"], ["b", "c"]), "text_a has 1 rows and text_b has 2"),
        ((["a", None], ["b", "c"]), r"text_a\[1\] is None, not a string"),
        ((["a"], ["b"], [np.nan]), r"labels\[0\] is nan"),
        ((["a", "b"], ["c", "d"], [1, "no"]), r"labels\[1\] is 'no', but labels\[0\] is 1"),
        ((["a"], ["b"], [1], [None]), r"groups\[0\] is None"),
    ],
)
def test_bad_pairs(columns, message):
    with pytest.raises(InputError, match=message):
        Pairs(*columns)


def test_the_repr_says_what_the_pairs_hold():
    assert repr(read_pairs(COLUMNS)) == (
        "<Pairs: 2 rows from the dict; labels from 0 to 1; 1 group; first ('1', 'c')>"
    )
    assert repr(Pairs(["a"], ["b"], ["no"])) == "<Pairs: 1 row; classes ['no']; first ('a', 'b')>"
    assert repr(Pairs([], [])) == "<Pairs: 0 rows; no labels>"
