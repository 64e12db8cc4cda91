"""The rules, the added pairs and the thresholds, which all follow from the labels."""

import random

import numpy as np
import pytest

from keras_mpcnn import Matcher, Pairs
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data.cells import pair_key
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.store.weights import CODE_PENALTY
from keras_mpcnn.tasks.metrics import best_cut, calibration_error
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.readability import MULTILINGUAL_VECTORS
from keras_mpcnn.training.hard_negatives import hard_negatives
from keras_mpcnn.training.start import completed
from tests.support import PIECES, SMALL, class_pairs, clustered_texts, graded_pairs, write_hub_model


def start(rows, vectors):
    return completed(prepare(read_sources(rows), Settings(vectors=str(vectors)))).start


def test_other_codes_rule_out_a_match_unless_the_labels_show_such_matches(vectors):
    rows = class_pairs(200, [0, 1])
    priced = [(f"{a} {row}.99", f"{b} {row + 700}.50", y) for row, (a, b, y) in enumerate(rows)]
    assert start(rows, vectors).weights[CODE_PENALTY].tolist() == [0, 15]
    assert start([*priced[:1], *rows[1:]], vectors).weights[CODE_PENALTY].any()
    assert not start(priced, vectors).weights[CODE_PENALTY].any()


def test_another_number_is_no_match_in_similarity_either(similarity):
    text = "the red dog throws a big ball in the park near the river order "
    same, other = similarity.matcher.predict([(text + "48", text + n) for n in ("48.", "57")])
    assert other < similarity.matcher.threshold < same


def test_labels_that_are_distances_get_no_rules(vectors):
    distances = [(a, b, 6 - grade) for a, b, grade in graded_pairs(200)]
    assert CODE_PENALTY not in start(distances, vectors).weights


def test_the_untrained_model_judges_an_unknown_script_by_its_spelling(bert):
    matcher = Matcher("accurate", bert).fit([a for a, _, _ in graded_pairs(20)])
    same, apart = matcher.predict(
        [("ძაღლი ეზოშია", "ძაღლი ეზოშია!"), ("ძაღლი ეზოშია", "პური თბილია")]
    )
    assert (same, apart) == pytest.approx((1, 0), abs=0.1)


def test_texts_of_another_language_choose_the_multilingual_vectors(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / DEFAULT_VECTORS).parent.mkdir()
    write_hub_model(tmp_path / DEFAULT_VECTORS)
    write_hub_model(tmp_path / MULTILINGUAL_VECTORS, [*PIECES, *"αβγδεζηθικλμνξοπρστυφχψωϊϋ"])
    greek = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβγδεζηθικλμνξοπρστυφχψωϊϋ")
    rows = graded_pairs(50)
    foreign = [(a.translate(greek), b.translate(greek), grade) for a, b, grade in rows]

    def chosen(rows, *vectors):
        return prepare(read_sources(rows), Settings("default", *vectors)).start.vectors

    assert DEFAULT_VECTORS.endswith(chosen(rows))
    assert DEFAULT_VECTORS.endswith(chosen(foreign, str(DEFAULT_VECTORS)))
    assert "not English, so" not in capsys.readouterr().err
    assert MULTILINGUAL_VECTORS.endswith(chosen(foreign))
    assert "not English, so the multilingual vectors are used" in capsys.readouterr().err


def mined(rows, trained, excluded=frozenset()):
    pairs = Pairs(*zip(*rows, strict=True))
    examples = Examples.of(pairs, np.eye(2)[np.array(pairs.labels, int)], trained.tokenizer)
    return hard_negatives(examples, front_end_of(trained).word_embedder, 2, set(excluded)).pairs


def test_hard_negatives_are_near_and_wrong_and_never_held_out(duplicates):
    cluster_of, trained = clustered_texts(60, 2), duplicates.matcher._fitted.trained
    texts = [*cluster_of]
    matches = [(a, b, 1) for a, b in zip(texts[::2], texts[1::2], strict=True)]
    rows = matches + [(a, b, 0) for (a, *_), (_, b, _) in zip(matches, matches[1:], strict=False)]  # noqa: RUF007
    found = mined(rows, trained)
    pairs = [*zip(found.text_a, found.text_b, strict=True)]
    assert len(pairs) == 120
    assert all(cluster_of[a] != cluster_of[b] for a, b in pairs)
    assert np.mean([len({*a.split()} & {*b.split()}) for a, b in pairs]) > 1.3
    again = mined(rows, trained, [pair_key(*pair) for pair in pairs])
    assert not {*map(pair_key, again.text_a, again.text_b)} & {
        *map(pair_key, found.text_a, found.text_b)
    }


def test_none_are_mined_where_the_labels_name_only_some_matches(duplicates):
    cluster_of, draw = clustered_texts(4, 100), random.Random(0)
    texts = draw.sample([*cluster_of], len(cluster_of))
    rows = [
        (texts[row % 60], b, int(cluster_of[texts[row % 60]] == cluster_of[b]))
        for row, b in enumerate(texts[60:])
    ]
    rows = [row for row in rows if row[2] or draw.random() < 0.3]
    assert len(mined(rows, duplicates.matcher._fitted.trained)) == 0


def test_the_best_cut_lies_midway_and_rises_with_the_weight_of_errors():
    scores, is_right = np.array([0.9, 0.8, 0.6, 0.5, 0.1, -np.inf]), np.array([1, 1, 0, 1, 0, 1])
    assert best_cut(scores, is_right, np.ones(6)) == pytest.approx(0.3)
    assert best_cut(scores, is_right, np.where(is_right, 1, 10)) == pytest.approx(0.7)
    assert best_cut(scores, 0 * is_right, np.ones(6)) == pytest.approx(0.95)


@pytest.mark.slow
def test_calibration_mends_probabilities_that_training_leaves_too_timid(vectors):
    train, dev, test = (class_pairs(n, [0, 1], seed) for seed, n in enumerate((300, 300, 600)))

    def error(**options):
        matcher = Matcher("default", vectors, epochs=1, learning_rate=3e-3, **SMALL, **options)
        scores = matcher.fit(train, dev).predict([row[:2] for row in test])
        return calibration_error(scores, np.array([row[2] for row in test]))

    assert error() < min(error(calibrate=False) - 0.02, 0.07)
