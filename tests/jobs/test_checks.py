"""`check` is a dry run of `fit`'s preparation, so these warnings are those of training too."""

import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from tests.support import class_pairs

ROWS = class_pairs(60, ["no", "yes"])


def test_symmetry_is_announced_and_a_pair_whose_order_matters_is_warned_of(vectors, capsys):
    assert not Matcher(vectors=vectors).check(ROWS)["warnings"]
    assert "symmetric=False" in capsys.readouterr().err

    directed = [*ROWS, ("a red dog", "a dog", "yes"), ("A dog", "a red dog", "no")]
    (warning,) = Matcher(vectors=vectors).check(directed)["warnings"]
    assert "both orders with different labels: 1," in warning
    assert not Matcher(vectors=vectors, symmetric=False).check(directed)["warnings"]

    prepare(read_sources(directed), Settings(vectors=str(vectors)))
    assert warning in capsys.readouterr().err


def test_texts_with_no_labels_do_only_for_a_preset_that_needs_none(vectors, bert, tmp_path):
    texts = tmp_path / "texts.txt"
    texts.write_text("\n".join(row[0] for row in ROWS))
    checked = Matcher("accurate", bert).check(texts)
    assert (checked["task"], checked["warnings"]) == ("similarity", [])
    with pytest.raises(InputError):
        Matcher(vectors=vectors).check(texts)


def test_a_dev_set_of_one_class_fits_no_threshold(vectors, capsys):
    rows = [(a, b, int(row == 0)) for row, (a, b, _) in enumerate(ROWS)]
    matcher = Matcher("smcnn", vectors, epochs=1, filters=4).fit(rows)
    assert "training has 1 positive among" in capsys.readouterr().err
    assert (matcher.threshold, "precision_curve" in matcher.metrics) == (0.5, False)
