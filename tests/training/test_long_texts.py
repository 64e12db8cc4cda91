"""Whole texts, from a user's side: passages, documents and boilerplate."""

import random

import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.training.long_texts import focused
from keras_mpcnn.training.start import completed
from tests.support import WORDS, class_pairs, graded_pairs, passage, ranked_pairs

QUERY, ANSWER = "guitar piano ball book", "guitar piano ball in on near is."
OTHER_WORDS = [word for word in WORDS if word not in QUERY.split()]
GREETING = passage(10) + " "


def started(vectors, rows, **options):
    return completed(prepare(read_sources(rows), Settings("default", str(vectors), options)))


@pytest.mark.parametrize("place", [0, 40, 3000])
def test_an_answer_is_found_wherever_it_stands(ranking, mpcnn, tmp_path, place):
    before, after = (passage(size, size, OTHER_WORDS) for size in (place, 30))
    right, wrong = f"{before} {ANSWER} {after}".strip(), passage(60, 1, OTHER_WORDS)
    loaded = Matcher.load(ranking.folder)
    first, _, short = sorted(
        loaded.rank(QUERY, [right, wrong, " a dog"]), key=lambda h: h["corpus_id"]
    )
    window = right[slice(*first["span"])]
    assert (ANSWER in window, len(window) < 200, short["span"]) == (True, True, [0, 6])
    found = loaded.search(QUERY, [wrong, right])[0]
    assert (found["corpus_id"], found["span"]) == (1, first["span"])

    session = open_session(ranking.folder / "model.onnx")
    (scores,) = session.run(["score"], {"text_a": [QUERY] * 2, "text_b": [right, window]})
    np.testing.assert_allclose(scores, first["score"], atol=1e-5)
    (tmp_path / "passages.txt").write_text(f"{wrong}\n{right}\n", encoding="utf-8")
    printed = mpcnn("rank", ranking.folder, QUERY, "--candidates", tmp_path / "passages.txt")
    assert printed.out.splitlines()[0].endswith(f"{window} …")
    assert not printed.err.count("cut")


def test_explain_marks_the_window(ranking):
    text = f"{passage(40, 0, OTHER_WORDS)} {ANSWER} {passage(30, 1, OTHER_WORDS)}"
    page, (hit,) = ranking.matcher.explain(QUERY, text), ranking.matcher.rank(QUERY, [text])
    assert page.data["texts"][1]["span"] == hit["span"]
    assert f"<mark>{text[slice(*hit['span'])]}</mark>" in page.html
    same = [word["word"] for word in page.data["texts"][1]["words"] if word["match"] == "same"]
    assert same == QUERY.split()[:3]


def test_training_learns_from_the_window_most_like_the_query(vectors):
    rows = [
        (query, f"{passage(30, row, sorted({*WORDS} - {*query.split()}))} {answer}.", label)
        for row, (query, answer, label) in enumerate(ranked_pairs(10))
    ]
    prepared = started(vectors, rows)
    train = focused(prepared.train, prepared.start)
    assert train.b.lengths.max() <= 80 < prepared.train.b.lengths.min()
    for row in np.flatnonzero(train.targets[:, 1]):
        assert len({*train.a[row]} & {*train.b[row]}) >= 3


@pytest.mark.parametrize("model", ["similarity", "accurate"])
def test_other_tasks_read_two_thousand_tokens(model, request, capsys):
    loaded, text = Matcher.load(request.getfixturevalue(model).folder), passage(240)
    assert 1900 < loaded.tokenize([text]).shape[1] < 2040
    scores = loaded.predict([("a dog", f"{text} {end}") for end in ("a dog", "red boat")])
    assert scores[0] != scores[1]
    assert "cut" not in capsys.readouterr().err


@pytest.mark.parametrize("model", ["duplicates", "accurate"])
def test_two_requests_behind_one_greeting_score_as_they_do_alone(model, request):
    trained = request.getfixturevalue(model)
    pairs = [row[:2] for row in trained.dev[:20] if row[0].split()[0] != "a" != row[1].split()[0]]
    greeted = [(GREETING + a, GREETING + b) for a, b in pairs]
    for matcher in (trained.matcher, Matcher.load(trained.folder)):
        np.testing.assert_allclose(matcher.predict(greeted), matcher.predict(pairs), atol=1e-4)


def test_shared_text_counts_unless_it_is_boilerplate(vectors):
    def skips(rows, openings):
        rows = [(o + a, o + b, y) for (a, b, y), o in zip(rows, openings, strict=True)]
        return started(vectors, rows).start.excerpter is not None

    graded, classes = graded_pairs(60), class_pairs(60, [0, 1])
    own = [passage(10, seed) + " " for seed in random.Random(0).sample(range(999), 60)]
    assert (skips(graded, [""] * 60), skips(graded, own)) == (False, False)
    assert (skips(graded, [GREETING] * 60), skips(classes, [""] * 60)) == (True, True)
    # Here the labels say that documents which share most of their text are duplicates.
    assert not skips(classes, [text * row[2] for text, row in zip(own, classes, strict=True)])


def test_max_tokens_still_cuts_and_windows_are_for_ranking(vectors):
    start = started(vectors, ranked_pairs(10), max_tokens=40).start
    assert (start.tokenizer.max_tokens, start.config.model.window) == (40, 0)
    with pytest.raises(InputError, match="Only a model of ranking reads in windows"):
        started(vectors, graded_pairs(40), window=100)
