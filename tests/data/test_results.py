"""`as_table=True` gives what `--out` writes, in the kind of table that came in."""

import pandas as pd
import pyarrow as pa
import pytest

from keras_mpcnn import Matcher

DOG, BOAT = "the dog eats bread", "a red boat"


@pytest.fixture(scope="module")
def matcher(duplicates):
    return Matcher.load(duplicates.folder)


@pytest.fixture
def frame():
    columns = {"text": [DOG, BOAT, f"{DOG} ."], "added": pd.to_datetime(["2020-01-02"] * 3)}
    return pd.DataFrame(columns, index=["x", "y", "y"])


def test_a_frame_keeps_its_index_and_its_types(matcher, frame):
    table = matcher.dedupe(frame, 0.5, as_table=True)
    pd.testing.assert_frame_equal(table[frame.columns], frame)
    assert (table.cluster.tolist(), table.representative.tolist()) == ([0, 1, 0], [2, 1, 2])
    assert table.score.tolist()[:2] == pytest.approx([*matcher.predict([(DOG, f"{DOG} .")]), 1])
    assert [*frame.columns] == ["text", "added"]


def test_links_and_hits_repeat_the_index_of_their_row(matcher, frame):
    right = {"sku": [7, "B2"], "text": [BOAT, DOG]}
    links = matcher.link(frame, right, top_k=2, as_table=True)
    assert [*links.columns] == ["text", "added", "match_sku", "match_text", "rank", "score"]
    assert (links.index.tolist(), links["rank"].tolist()) == ([*"xxyyyy"], [1, 2] * 3)
    assert links.match_sku.tolist()[:3] == ["B2", "7", "7"]
    hits = matcher.search(frame.text, right, top_k=1, as_table=True)
    assert (hits.index.tolist(), hits.match_text.tolist()) == ([*"xyy"], [DOG, BOAT, DOG])


def test_the_corpus_decides_the_kind_where_the_query_has_none(matcher, frame):
    hits = matcher.search(BOAT, frame, top_k=1, as_table=True)
    assert hits[["query", "text", "rank"]].to_numpy().tolist() == [[BOAT, BOAT, 1]]


def test_arrow_comes_back_as_arrow_and_other_data_as_columns(matcher):
    pairs = {"text_a": [DOG, DOG], "text_b": [DOG, BOAT]}
    columns = matcher.predict(pairs, as_table=True)
    assert (columns["label"], columns["text_b"]) == (["yes", "no"], [DOG, BOAT])
    assert matcher.predict(pa.table(pairs), as_table=True).to_pydict() == columns


def test_suggestions_have_both_rows_and_can_be_trained_on(matcher, frame):
    table = matcher.suggest(frame.assign(id=[4, 5, 6]), count=2, as_table=True)
    assert [*table.columns[:3], table.columns[-1]] == ["text_a", "text_b", "label", "right_id"]
    assert table.text_a.tolist() == table.left_text.tolist()
    columns = Matcher(vectors="random").check(table.assign(label=[1, 0]))["columns"]
    assert [*columns.values()] == ["text_a", "text_b", "label", None]


def test_an_empty_frame_gives_an_empty_one(matcher, frame):
    assert matcher.dedupe(frame[:0], as_table=True).shape == (0, 5)
    assert matcher.link(frame[:0], frame, as_table=True).empty
    assert matcher.link(frame, frame[:0], same="added")[0]["right_id"] is None
