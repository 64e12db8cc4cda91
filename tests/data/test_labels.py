import pytest

from keras_mpcnn.data import Pairs, read_pairs
from keras_mpcnn.errors import InputError


def labels_of(typed):
    return read_pairs([("a", "b", label) for label in typed]).labels


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        (["3,5", " 4 ", "−1", "1e0", "２", 2, "50%"], [3.5, 4, -1, 1, 2, 2, 0.5]),
        (["3,125", "0,125"], [3.125, 0.125]),
        (["Yes ", "yes", "NO", "yes"], ["yes", "yes", "NO", "yes"]),
        (["not  duplicate", "Not Duplicate", "None"], ["not duplicate", "not duplicate", "None"]),
        ([True, False, "TRUE"], ["true", "false", "true"]),
        (["égal", "e\u0301gal", "Égal."], ["égal"] * 3),
        ([None, ""], None),
    ],
)
def test_labels_as_people_type_them(typed, labels):
    assert labels_of(typed) == labels


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ([1, 2, "hgih"], 'row 3: the label "hgih" is not a number, and 2 of the 3'),
        ([1, "inf", 2], "row 2: .* not a number"),
        ([1, 2, "1e999"], "row 3: .* not a number"),
        ([1, float("nan")], "row 2: the label is empty"),
        (["yes", " "], "row 2: the label is empty"),
        (["yes", "no", "#N/A"], "row 3: .* missing value"),
        (["900", "1,250"], "row 2: .* decimals or thousands"),
    ],
)
def test_bad_labels(typed, message):
    with pytest.raises(InputError, match=message):
        labels_of(typed)


def test_pairs_built_by_hand_get_the_same_labels():
    assert read_pairs(Pairs(["a"] * 2, ["b"] * 2, ["no", "No "])).labels == ["no", "no"]
    assert read_pairs(Pairs(["a"], ["b"], ["1"])).labels == [1.0]
