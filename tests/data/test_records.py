import pytest

from keras_mpcnn import InputError
from keras_mpcnn.data import Pairs, ReadOptions, Texts
from keras_mpcnn.data.labelled_rows import read_labelled_rows
from keras_mpcnn.data.reading import read_pairs_or_texts
from keras_mpcnn.data.records import read_records
from tests.support import shops, write_csv

NAMES = ["Acme", "Bolt", "Crane", "Dune"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("rec_id", ["rec-5-org", "rec-5-dup-0", "rec-9-org", "rec-2-org"]),
        ("CustomerID", [7, 7, 3, 9]),
        ("ref", ["A3", "A1", "A4", "A2"]),
        ("Unnamed: 0", [0, 5, 6, 9]),
        ("token", [f"123e4567-e89b-12d3-a456-42661417400{n}" for n in (1, 4, 6, 9)]),
    ],
)
def test_a_row_id_is_no_part_of_the_text_wherever_it_stands(name, values):
    assert read_records({name: values, "name": NAMES}).texts == NAMES
    assert read_records({"name": NAMES, name: values}).texts == NAMES


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("soc_sec_id", [1804974, 6089216, 5304218, 4066625]),
        ("phone", ["207-555-0114", "518-555-0167", "314-555-0139", "503-555-0126"]),
        ("email", [f"{name}@example.org" for name in NAMES]),
        ("number", [12, 12, 7, 40]),
    ],
)
def test_what_identifies_the_thing_itself_is_kept(name, values):
    assert read_records({name: values, "name": NAMES}).texts[0] == f"{values[0]} Acme"


def test_named_columns_are_used_even_if_they_are_ids():
    assert read_records({"id": [1, 2], "name": ["a", "b"]}, text="id").texts == ["1", "2"]


@pytest.mark.parametrize(
    ("data", "options", "kind"),
    [
        ([row | {"owner": row["name"][::-1]} for row in shops(30)], {}, Texts),
        (shops(30), {"text": "name,street"}, Texts),
        (NAMES, {}, Texts),
        ({"question": NAMES, "answer": NAMES[::-1], "topic_title": NAMES}, {}, Pairs),
        ({"left_name": NAMES, "right_name": NAMES[::-1]}, {"text": "name"}, Pairs),
        ({"old": NAMES, "new": NAMES[::-1]}, {}, Pairs),
    ],
)
def test_training_tells_records_from_pairs(data, options, kind):
    read = read_pairs_or_texts(
        data, ReadOptions(**options), needs_clusters=True, may_be_records=True
    )
    assert isinstance(read, kind)


@pytest.fixture
def tables():
    left = read_records({"id": ["L1", "L2", "L3"], "name": ["a", "b", "c"]})
    return left, read_records({"sku": [101, 102, 103], "name": ["x", "y", "z"]})


@pytest.mark.parametrize(
    ("header", "rows", "labels"),
    [
        (["left", "right"], [["L1", 103], ["L2", 101]], [1, 1]),
        (["sku", "id", "split"], [[103, "L1", "dev"], [101, "L2", "dev"]], [1, 1]),
        (["is_match", "id", "match_id"], [["yes", "L1", 103], ["no", "L2", 101]], ["yes", "no"]),
        (["one", "two", "verdict"], [["L1", 103, 1], ["L2", 101, 0]], [1, 0]),
        (["L1", 103], [["L2", 101]], [1, 1]),
    ],
)
def test_labels_by_row_ids(tables, tmp_path, header, rows, labels):
    pairs = read_labelled_rows(write_csv(tmp_path / "l.csv", rows, header), *tables, False)
    assert (pairs.text_a, pairs.text_b, pairs.labels) == (["a", "b"], ["z", "x"], labels)


def test_a_table_with_no_ids_goes_by_row_numbers():
    table = read_records(NAMES)
    assert read_labelled_rows([(0, 3)], table, table, False).text_b == ["Dune"]


def test_an_unknown_id_is_a_bad_row(tables, tmp_path):
    path = write_csv(tmp_path / "l.csv", [["L1", 103], ["L9", 101]], ["left_id", "right_id"])
    with pytest.raises(InputError, match='line 3: "L9" is not among the "id"'):
        read_labelled_rows(path, *tables, False)
    assert len(read_labelled_rows(path, *tables, True)) == 1
