import csv
import io
from itertools import product

import numpy as np
import pandas as pd
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.jobs import linking
from tests.support import graded_pairs, with_matching, write_csv

LEFT = [
    ["1", "the red dog throws", "a big ball"],
    ["2", "someone eats green", "apple bread"],
    ["3", "48213", "?!"],
    ["4", "", ""],
    ["5", "the red dog throws", "a big ball in"],
]
RIGHT = [
    ["A", "someone eats green", "apple bread"],
    ["B", "", ""],
    ["C", "the red dog throws a", "big ball"],
    ["=D", "piano music", "in cafe"],
]
HEADER = ["id", "title", "maker"]
COLUMNS = {
    "text_a": ["left_title", "left_maker"],
    "text_b": ["right_title", "right_maker"],
    "label": "stars",
}


@pytest.fixture
def model(similarity, tmp_path):
    with_matching(similarity.folder, columns=COLUMNS).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def tables(tmp_path):
    return [
        write_csv(tmp_path / n, rows, HEADER) for n, rows in (("l.csv", LEFT), ("r.csv", RIGHT))
    ]


def test_each_left_row_gets_its_best_right_row_or_none(mpcnn, model, tables):
    links = mpcnn("link", model, *tables, "--json").json
    assert [link["right_id"] for link in links] == [2, 0, None, None, 2]
    assert links[0]["row"] == dict(zip(HEADER, RIGHT[2], strict=True))
    assert (links[2]["row"], links[3]["score"]) == (None, None)
    matcher = Matcher.load(model)
    assert links == matcher.link(*tables)
    rights = [" ".join(row[1:]) for row in RIGHT if row[1]]
    best = matcher.predict([("48213 ?!", text) for text in rights]).max()
    assert links[2]["score"] == pytest.approx(best, abs=1e-4)

    header, *rows = csv.reader(io.StringIO(mpcnn("link", model, *tables).out))
    assert header == [*HEADER, "match_id", "match_title", "match_maker", "score"]
    assert [row[:6] for row in rows[1:3]] == [LEFT[1] + RIGHT[0], LEFT[2] + [""] * 3]
    assert [row[0] for row in rows] == list("12345")

    lenient = mpcnn("link", model, *tables, "--threshold", 1, "--json").json
    assert lenient[2]["right_id"] not in (None, 1)


def test_unique_gives_a_contested_row_to_the_better_match(mpcnn, model, tables):
    result = mpcnn("link", model, *tables, "--unique", "right", "--json")
    scores = [link["score"] for link in result.json]
    winner, loser = (0, 4) if scores[0] > scores[4] else (4, 0)
    assert (result.json[winner]["right_id"], result.json[loser]["right_id"]) == (2, None)
    assert "For 1 others" in result.err


@pytest.mark.parametrize("seed", range(10))
def test_one_to_one_has_the_largest_total_gain(seed, monkeypatch):
    draw = np.random.default_rng(seed)
    rows = np.array([draw.permutation([-1, 0, 1, 2, 3])[:3] for _ in range(5)])
    gains = draw.random(rows.shape)
    options = [dict(zip(r, g, strict=True)) | {-1: 0} for r, g in zip(rows, gains, strict=True)]

    def total(chosen):
        used = [row for row in chosen if row >= 0]
        is_unique = len(set(used)) == len(used)
        return sum(own[row] for own, row in zip(options, chosen, strict=True)) * is_unique

    best = max(map(total, product(*options)))
    assert total(linking.one_to_one(rows, gains)) == pytest.approx(best, abs=1e-3)
    monkeypatch.setattr(linking, "_BLOCK", 2)
    assert total(linking.one_to_one(rows, gains)) >= best / 2


def test_lists_frames_and_indexes_link_alike(similarity):
    matcher, texts = similarity.matcher, [a for a, _, _ in graded_pairs(40, 5)]
    frame = pd.DataFrame({"name": texts, "price": [np.nan, *range(39)]}, index=range(40, 0, -1))
    for right in (texts, frame, matcher.index(frame)):
        assert [link["right_id"] for link in matcher.link(texts[:5], right)] == [0, 1, 2, 3, 4]
    assert matcher.link(texts[:1], frame)[0]["row"] == {"name": texts[0], "price": None}
    assert matcher.link([], texts, unique="right") == []
    nothing = {"right_id": None, "score": None, "row": None}
    assert matcher.link(["a dog"], [], unique="right") == [nothing]


def test_bad_arguments_are_refused_before_the_work(mpcnn, model, tables, multiclass):
    assert "also an input" in mpcnn("link", model, *tables, "--out", tables[1]).err
    assert "3 classes" in mpcnn("link", multiclass.folder, *tables, "--text", "title").err
    assert "is not exactly one of" in mpcnn("link", model, *tables, "--text-b", "name").err
    with pytest.raises(InputError, match='unique="left" is not a rule'):
        Matcher.load(model).link(*tables, unique="left")


def test_a_model_finds_its_columns_again(mpcnn, model, tmp_path):
    pairs = graded_pairs(30, 4)
    rows = [(*a.split(" ", 1), *b.split(" ", 1), grade, 7) for a, b, grade in pairs]
    header = [*COLUMNS["text_a"], *COLUMNS["text_b"], "stars", "votes"]
    data, matcher = write_csv(tmp_path / "pairs.csv", rows, header), Matcher.load(model)
    scores = [row["score"] for row in mpcnn("predict", model, "--input", data, "--json").json]
    np.testing.assert_allclose(scores, matcher.predict([row[:2] for row in pairs]), atol=1e-5)
    np.testing.assert_allclose(scores, matcher.predict(data), atol=1e-5)
    assert mpcnn("evaluate", model, data, "--json").json == matcher.evaluate(pairs)


def test_search_gives_a_tables_other_columns_and_writes_a_table(mpcnn, model, tables, tmp_path):
    command = ["search", model, "--queries", tables[0], "--corpus", tables[1], "--threshold", 4]
    assert mpcnn(*command, "--json").json[0][0]["row"] == {"id": "C"}
    mpcnn(*command, "--query-text", "maker,title", "--out", tmp_path / "hits.csv")
    hits = pd.read_csv(tmp_path / "hits.csv", keep_default_na=False)
    assert [*hits.columns[-3:]] == ["match_maker", "rank", "score"]
    assert hits["match_id"].tolist() == ["C", "A", "", "", "C"]
