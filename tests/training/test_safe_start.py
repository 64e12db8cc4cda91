"""Few labels, or bad ones, must not make a good starting model worse."""

import re

import keras
import numpy as np
import pytest
from scipy.stats import spearmanr

from keras_mpcnn import Matcher
from keras_mpcnn.tasks.tables import training_table
from keras_mpcnn.training import cross_validation
from tests.support import SMALL, class_pairs, graded_pairs

pytestmark = pytest.mark.slow


def test_training_improves_on_the_transformers_cosine(accurate):
    metrics = accurate.matcher.metrics
    assert metrics["start"] == metrics["baseline"]["dev"]
    assert metrics["dev"]["accuracy"] > metrics["start"]["accuracy"] + 0.03


def test_a_start_that_no_epoch_beats_is_kept(bert, capsys):
    class Spoil(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            for weight in self.model.trainable_weights:
                weight.assign(np.random.normal(0, 1, weight.shape))

    matcher = Matcher("accurate", bert, **SMALL)
    metrics = matcher.fit(graded_pairs(100), graded_pairs(200, 1), callbacks=[Spoil()]).metrics
    assert (metrics["best_epoch"], len(metrics["history"])) == (0, 4)
    assert metrics["dev"]["pearson"] == pytest.approx(metrics["start"]["pearson"], abs=1e-5)
    assert metrics["dev"]["pearson"] > metrics["baseline"]["dev"]["pearson"] - 0.005
    assert "No epoch beat the starting model" in capsys.readouterr().err


def test_a_new_last_layer_starts_from_the_old_score_and_few_labels_are_cross_validated(
    similarity, monkeypatch, capsys
):
    trained_on, run_epochs = [], cross_validation.ModelPair.run_epochs
    monkeypatch.setattr(
        cross_validation.ModelPair,
        "run_epochs",
        lambda self, data, *rest: (
            trained_on.append({*data.pairs.text_a}) or run_epochs(self, data, *rest)
        ),
    )
    rows = class_pairs(100, ["no", "yes"], 3)
    matcher = Matcher(task="classification", epochs=2, learning_rate=1e-9)
    metrics = matcher.fit(rows, init=similarity.matcher).metrics

    pairs = [row[:2] for row in similarity.dev]
    orders = (np.argsort(np.argsort(m.predict(pairs))) for m in (matcher, similarity.matcher))
    assert np.corrcoef(*orders)[0, 1] > 0.98
    said = capsys.readouterr().err
    assert "all 100 were cross-validated in 4 folds" in said
    assert 'preset="accurate"' in said
    assert re.search(r"cross-validated \| 100 +\| accuracy", training_table(metrics))
    assert metrics["cross_validation"]["start"]["accuracy"] > 0.85
    assert (metrics["best_epoch"], metrics["rows"]["dev"]) == (0, 10)
    assert [sum(a in fold for fold in trained_on[:4]) for a, _, _ in rows] == [3] * 100
    accepted = matcher.predict([row[:2] for row in rows]) >= matcher.threshold
    right = accepted == [label == "yes" for _, _, label in rows]
    assert right.mean() == pytest.approx(metrics["cross_validation"]["metrics"]["accuracy"])


@pytest.mark.long
def test_an_accurate_run_resumes_to_the_same_result(bert, tmp_path):
    def fit(**more):
        matcher = Matcher("accurate", bert, epochs=2, folds=0, learning_rate=0.01, **SMALL)
        return matcher.fit(graded_pairs(100), checkpoint=tmp_path / "run", **more).metrics

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=interrupt)])
    resumed, unbroken = fit(resume=True), fit()
    assert resumed["resumed_from_epoch"] == 1
    assert (resumed["start"], resumed["dev"]) == (unbroken["start"], unbroken["dev"])


def test_labels_from_a_narrow_band_of_scores_keep_the_order_and_a_strict_dedupe(
    similarity,
):
    pairs = [row[:2] for row in graded_pairs(1500, 4)]
    old = similarity.matcher.predict(pairs)
    band = np.argsort(old)[720:780]
    # Within the band, the labels happen to run against the old score.
    rows = [(*pairs[row], int(place < 30) ^ (place % 3 == 0)) for place, row in enumerate(band)]
    matcher = Matcher(task="classification", epochs=1, learning_rate=1e-9)
    new = matcher.fit(rows, init=similarity.matcher).predict(pairs)
    assert spearmanr(old, new).statistic > 0.95

    texts = [text for pair in pairs[:150] for text in pair]
    before, after = (len(set(own.dedupe(texts))) for own in (similarity.matcher, matcher))
    assert after > 0.8 * before
    assert len(set(matcher.dedupe(texts, matcher.threshold))) < 0.7 * before
