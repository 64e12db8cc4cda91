"""No pair that a model has learned may measure it."""

from dataclasses import replace

import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.data import read_pairs
from keras_mpcnn.jobs.sources import Sources, read_sources
from keras_mpcnn.prepare import Settings, prepare
from tests.support import class_pairs, graded_pairs

ROWS = class_pairs(120, ["no", "yes"])


def texts(pairs):
    return set(zip(pairs.text_a, pairs.text_b, strict=True))


def texts_of(rows):
    return {row[:2] for row in rows}


def test_pairs_of_dev_and_test_are_left_out_of_train(vectors, capsys):
    dev = [(b.upper(), a, label) for a, b, label in ROWS[70:90]]
    prepared = prepare(read_sources(ROWS[:100], dev, ROWS[95:]), Settings(vectors=str(vectors)))
    assert texts(prepared.train.pairs) == texts_of(ROWS[:70] + ROWS[90:95])
    assert (len(prepared.dev.pairs), len(prepared.test)) == (20, 25)
    said = capsys.readouterr().err
    assert "left out 20 rows with a pair that is also in the dev split" in said
    assert "left out 5 rows" in said


def test_a_dev_set_that_is_the_training_set_is_refused(vectors):
    with pytest.raises(InputError, match=r"all its pairs are also in the dev(.|\n)*strict_splits"):
        prepare(read_sources(ROWS, ROWS), Settings(vectors=str(vectors)))
    as_given = Settings(vectors=str(vectors), options={"strict_splits": False})
    assert len(prepare(read_sources(ROWS, ROWS), as_given).train.pairs) == len(ROWS)


def test_a_named_benchmark_keeps_its_splits(vectors, capsys):
    train, dev = (
        replace(read_pairs(rows), source=f"sick {split}")
        for split, rows in (("train", ROWS), ("dev", ROWS[:30]))
    )
    assert len(prepare(Sources(train, dev), Settings(vectors=str(vectors))).train.pairs) == 120
    assert "30 of the 30 dev pairs are also in the training split" in capsys.readouterr().err


@pytest.mark.slow
def test_what_a_saved_starting_model_has_learned_is_in_neither_dev_nor_test(similarity):
    old, new = graded_pairs(400), graded_pairs(200, 5)
    sources = read_sources(old + new, test=old[:50] + similarity.dev, init=similarity.folder)
    prepared = prepare(sources, Settings())
    assert texts(prepared.dev.pairs) < texts_of(new)
    assert texts(prepared.train.pairs) > texts_of(old[50:])
    assert texts(prepared.test) == texts_of(similarity.dev)


@pytest.mark.slow
def test_only_new_pairs_are_cross_validated(similarity):
    matcher = Matcher(epochs=1).fit(
        graded_pairs(100) + graded_pairs(60, 5), init=similarity.matcher
    )
    assert matcher.metrics["cross_validation"]["rows"] == 60
