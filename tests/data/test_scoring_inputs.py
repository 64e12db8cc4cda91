from collections import namedtuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from datasets import Dataset, DatasetDict

from keras_mpcnn.data import Pairs, ReadOptions, read_texts
from keras_mpcnn.data.scoring_inputs import read_many_texts, read_one_text, read_pairs_to_score
from keras_mpcnn.errors import InputError

A = ["I forgot my password", "Where is my order", "Cancel my account"]
B = ["Please reset the password", "It has not come yet", "I want to leave you"]
ROWS = list(zip(A, B, strict=True))
TEXTS = pd.DataFrame({"id": [7, 8, 9], "body": A}, index=[30, 20, 10])
FRAME = pd.DataFrame({"old": A, "new": B}, index=["x", "y", "z"])

each_reader = pytest.mark.parametrize(
    "read", [read_texts, lambda texts, **column: read_many_texts(texts, "candidates", **column)]
)


@each_reader
@pytest.mark.parametrize(
    "make",
    [
        lambda: A,
        lambda: iter(A),
        lambda: np.array(A),
        lambda: list(np.array(A)),
        lambda: np.array(A)[:, None],
        lambda: TEXTS,
        lambda: TEXTS[["body"]],
        lambda: TEXTS.body,
        lambda: TEXTS.body.astype("category"),
        lambda: TEXTS.body.items(),
        lambda: TEXTS.itertuples(),
        lambda: TEXTS.to_records(),
        lambda: TEXTS.to_dict(),
        lambda: TEXTS.to_dict("list"),
        lambda: TEXTS.to_dict("records"),
        lambda: dict(zip(B, A, strict=True)),
        lambda: {key: {"text": text} for key, text in zip(B, A, strict=True)},
        lambda: Dataset.from_dict({"body": A}),
        lambda: Dataset.from_dict({"body": A})["body"],
        lambda: pa.table({"body": A}),
        lambda: pa.table({"body": A})["body"],
    ],
)
def test_every_collection_gives_its_texts(read, make):
    assert read(make()).texts == A


@each_reader
def test_a_set_and_a_named_column(read):
    assert read(set(A)).texts == list(set(A))
    assert read(FRAME, text="new").texts == B


@each_reader
@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT])
def test_a_missing_value_is_an_empty_text_in_its_place(read, missing, said):
    values = [A[0], missing, A[1], missing]
    for data in (values, pd.Series(values, dtype=object), {"body": values}):
        assert read(data).texts == [A[0], "", A[1], ""]
        assert "row 2: a text is empty (2 rows in all)" in said()
    assert read_pairs_to_score([(A[0], missing), ROWS[1]]).text_b == ["", B[1]]
    with pytest.raises(InputError, match="query is missing"):
        read_one_text(missing, "query")


@pytest.mark.parametrize(
    "empty", [[], (), {}, set(), iter([]), np.array([]), pd.Series([]), FRAME[:0], {"text": []}]
)
def test_empty_input_gives_an_empty_result(empty):
    assert read_texts(empty).texts == read_many_texts(empty, "texts").texts == []
    assert read_pairs_to_score(empty) == Pairs([], [])


@pytest.mark.parametrize("read", [read_texts, read_pairs_to_score])
def test_an_empty_file_is_an_error(read, saved):
    with pytest.raises(InputError, match="no rows"):
        read(saved(""))


@each_reader
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "not data that can be read"),
        (b"bytes", "not data that can be read"),
        ([A[0], object()], "row 2: the text is of type object"),
        ([A[0], "x" * 1_000_001], "row 2: the text is longer"),
        (FRAME, '"old" and "new" could each be a text'),
        (ROWS, "could each be a text"),
        (DatasetDict(train=Dataset.from_dict({"body": A})), "several tables"),
    ],
)
def test_what_is_refused_as_texts(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_one_text_and_many_are_not_mixed_up():
    with pytest.raises(InputError, match="candidates is one string"):
        read_many_texts(A[0], "candidates")
    with pytest.raises(InputError, match="query is of type list"):
        read_one_text(A, "query")


@pytest.mark.parametrize(
    "make",
    [
        lambda: zip(A, B, strict=True),
        lambda: (A, B),
        lambda: (np.array(A), np.array(B)),
        lambda: [FRAME.old, FRAME.new],
        lambda: np.array(ROWS),
        lambda: pd.Series(ROWS),
        lambda: FRAME,
        lambda: FRAME.to_dict(),
        lambda: FRAME.itertuples(),
        lambda: FRAME.itertuples(index=False),
        lambda: FRAME.reset_index(drop=True).itertuples(name=None),
        lambda: pd.DataFrame({"answer": B, "question": A}).itertuples(index=False),
        lambda: map(namedtuple("Pair", "x y"), A, B),
        lambda: [(a, b, "yes") for a, b in ROWS],
    ],
)
def test_every_collection_gives_its_pairs(make):
    assert read_pairs_to_score(make()) == Pairs(A, B)


def test_two_items_are_rows_or_columns(said):
    two = Pairs(A[:2], B[:2])
    assert read_pairs_to_score([[a, b, "yes"] for a, b in ROWS[:2]]) == two
    assert read_pairs_to_score(tuple(ROWS[:2])) == two
    assert said() == ""
    assert read_pairs_to_score((A[:2], B[:2])) == two
    assert "read as (texts_a, texts_b)" in said()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ROWS[0], "one pair"),
        ([A, B], "two rows, or two columns"),
        (list(zip(*ROWS, strict=True)), "two rows, or two columns"),
        ((A, B[:2]), "not columns of one length"),
        (dict(ROWS), "not columns of one length"),
        ({"p1": ROWS[0], "p2": ROWS[1]}, "could be pairs, or columns"),
        (list(enumerate(A)), "too few columns of text"),
    ],
)
def test_what_is_refused_as_pairs(data, message):
    with pytest.raises(InputError, match=message):
        read_pairs_to_score(data)


def test_a_skipped_item_keeps_its_place():
    assert read_texts([b"x", A[0]], skip_bad_rows=True).texts == ["", A[0]]
    assert read_texts({"text": [A[0], b"x"]}, skip_bad_rows=True).texts == [A[0], ""]
    pairs = read_pairs_to_score([ROWS[0], (b"x", "y"), ROWS[2]], ReadOptions(skip_bad_rows=True))
    assert pairs.text_a == [A[0], "", A[2]]


def test_plain_lists_are_quiet_and_unchanged(said):
    assert read_many_texts([" a ", ""], "texts").texts == [" a ", ""]
    assert read_pairs_to_score([(" a ", "")]) == Pairs([" a "], [""])
    assert said() == ""
