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
        (["yes", "y", "Yes", "TRUE", "n", "no", "n"], ["yes"] * 4 + ["n"] * 3),
        (["1", "1", "yes", "0", "no"], ["1", "1", "1", "0", "0"]),
        (["dup", "duplicate", "same", "similar"], ["dup", "dup", "same", "similar"]),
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


def test_separators_between_words_do_not_make_a_class():
    typed = ["not duplicate", "not_duplicate", "Not-Duplicate", "NotDuplicate", "A-", "A"]
    assert labels_of(typed) == ["not duplicate"] * 4 + ["A-", "A"]


@pytest.mark.parametrize(
    ("suffix", "classes"),
    [(".csv", {0, 1, 2}), (".parquet", {"entailment", "neutral", "contradiction"})],
)
def test_minus_one_is_no_label_in_inference_data(suffix, classes, samples, said):
    pairs = read_pairs(samples / f"cases/nli-minus-one{suffix}")
    assert (len(pairs), set(pairs.labels)) == (78, classes)
    assert "unlabelled (its label is -1), and is left out (2 rows in all)" in said()


def test_elsewhere_minus_one_is_a_number_and_a_rare_one_gets_a_warning(said):
    assert labels_of([-1, 0, 1] * 10).count(-1) == 10
    assert "Warning" not in said()
    assert labels_of([0, 1, 2] * 10 + [-1]).count(-1) == 1
    assert "the label is -1 in 1 of 31 rows" in said()


@pytest.mark.parametrize("name", ["triplets.csv", "triplets-qa.csv"])
def test_a_triplet_gives_a_match_and_a_non_match(name, samples):
    pairs = read_pairs(samples / "cases" / name)
    assert pairs.labels == [1, 0] * 20
    assert pairs.text_a[:2] == ["I forgot my password"] * 2
    assert pairs.text_b[:2] == ["How can I reset my password", "Please refund this purchase"]


@pytest.mark.parametrize("header", ["query,pos,neg_1,neg_2", "sent0,sent1,hard_neg,negative 2"])
def test_several_negatives(header, saved):
    pairs = read_pairs(saved(f"{header}\nq,p,n,m\nr,s,,t\n"))
    assert pairs == Pairs([*"qqqrr"], [*"pnmst"], [1, 0, 0, 1, 0])
