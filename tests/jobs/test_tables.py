"""`link` and `dedupe` with no model and no labels."""

import csv

import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from tests.support import SMALL, retyped, settings, shops, write_records

QUICK = SMALL | {"learning_rate": 0.01, "epochs": 4}


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def job_for(vectors, left, right=None, labels=None):
    return prepare(read_sources(left, tables=(right, labels)), Settings(vectors=str(vectors)))


def matches_of(prepared):
    pairs = prepared.train.pairs
    return {
        frozenset(p[:2]) for p in zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True) if p[2]
    }


@pytest.mark.slow
def test_from_two_files_to_links_a_page_and_a_model_that_takes_labels(mpcnn, vectors, tmp_path):
    left = shops(80)
    files = [
        write_records(tmp_path / "a.csv", left),
        write_records(tmp_path / "b.csv", [*shops(40, seed=1), *retyped(left[:40])]),
    ]
    out, model, page = (tmp_path / name for name in ("links.csv", "model", "links.html"))
    options = "--vectors", vectors, *settings(QUICK), "--save-model", model, "--report", page
    result = mpcnn("link", files[0], "--out", out, files[1], *options)
    assert result.code == 0, result.err
    assert "Learning from 40 sure pairs" in result.err
    links = read(out)
    assert [row["match_id"] for row in links[:40]] == [f"R{n}" for n in range(40)]
    assert (wrong := sum(bool(row["match_id"]) for row in links[40:])) <= 2  # the model is tiny
    assert f"<b>{40 + wrong} of 80 rows</b>" in page.read_text()
    assert "was not measured" in (model / "README.md").read_text()

    again = mpcnn("link", model, *files, "--json").json
    assert [link["score"] for link in again] == pytest.approx(
        [float(row["score"]) for row in links], abs=1e-4
    )

    start = Matcher.load(model)
    assert start.columns["text_b"] == ["name", "street", "city"]
    answers = start.suggest(*files, count=20)
    for pair in answers:
        pair["label"] = int(pair["left_street"] == pair["right_street"])
    assert 3 <= sum(pair["label"] for pair in answers) <= 17
    denied = next(pair for pair in answers if pair["label"])
    denied["label"] = 0
    labelled = write_records(tmp_path / "labelled.csv", answers)
    assert mpcnn("train", labelled, "--init", model, "--out", model).code == 0
    linked = {
        row["id"]
        for row, link in zip(left, Matcher.load(model).link(*files), strict=True)
        if link["row"]
    }
    assert {row["id"] for row in left[:40]} - linked == {denied["left_id"]}
    assert denied["left_name"] not in (model / "config.json").read_text()
    assert "no dev set" in Matcher.load(model).report(answers).html


@pytest.mark.slow
def test_dedupe_with_nothing_to_be_sure_of_joins_only_copies(mpcnn, vectors, tmp_path):
    rows = shops(200)
    file = write_records(tmp_path / "shops.csv", [*rows, rows[3] | {"id": "again"}])
    options = "--vectors", vectors, *settings(QUICK | {"epochs": 1})
    result = mpcnn("dedupe", file, "--drop-duplicates", "--out", tmp_path / "kept.csv", *options)
    assert "only copies will match" in result.err
    assert [row["id"] for row in read(tmp_path / "kept.csv")] == [row["id"] for row in rows]


def test_the_order_of_the_rows_changes_nothing(vectors):
    left = shops(30)
    one, other = (job_for(vectors, left[::step], retyped(left)[::step]) for step in (1, -1))
    assert one.train.pairs == other.train.pairs


def test_a_label_replaces_what_the_tables_say(vectors):
    left = shops(30)
    sure = frozenset(" ".join([*rows[0].values()][1:]) for rows in (left, retyped(left)))
    assert sure in matches_of(job_for(vectors, left, retyped(left)))
    assert sure not in matches_of(job_for(vectors, left, retyped(left), [("S0-0", "R0", 0)]))


def test_another_order_is_no_sure_match(vectors):
    texts = ["Where is order 48213?", "Where is order 90577?", "where is my order 48213", "Hello"]
    job = job_for(vectors, texts).job
    assert [{*pair} for pair in job.matches] == [{texts[0], texts[2]}]
    assert not job.allows_other_codes


def test_a_slip_in_one_number_of_a_record_is_no_bar(vectors):
    left = [
        row | {"born": f"19{70 + n}0412", "zip": f"{4100 + 37 * n}"}
        for n, row in enumerate(shops(4))
    ]
    assert job_for(
        vectors, left, [left[0] | {"born": "19700421"}, *left[1:]]
    ).job.allows_other_codes


def test_what_does_not_go_with_tables_is_refused(vectors, similarity):
    for options, named in (
        ({"teacher": "minilm"}, "teacher"),
        ({"init": similarity.folder}, "init"),
    ):
        with pytest.raises(InputError, match=f"Leave out .*{named}"):
            Matcher(vectors=vectors).fit(shops(5), right=shops(5), **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("link {model} {file}", "a table is missing"),
        ("dedupe {model} {file} --save-model {new}", "leave out MODEL"),
        ("dedupe {file} --precision 0.9", "takes a MODEL"),
        ("dedupe {file} --same contry", "contry"),
        ("dedupe {file} --report {new}.pdf", "must end in .html"),
        ("dedupe {file} --save-model {new} --out {new}/c.csv", "nothing but the model"),
        ("dedupe {file} --labels {new}.csv --out {new}.csv", "also an input"),
        ("link {file} {file} --top-k 0", "at least 1"),
    ],
)
def test_a_mistake_stops_it_before_any_training(mpcnn, duplicates, tmp_path, arguments, message):
    places = {"model": duplicates.folder, "new": tmp_path / "new"}
    places["file"] = write_records(tmp_path / "shops.csv", shops(5))
    result = mpcnn(*arguments.format(**places).split())
    assert (result.code, message in result.err, "Epoch" in result.err) == (2, True, False)
