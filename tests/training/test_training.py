import keras
import numpy as np
import pytest
import tensorflow as tf

from keras_mpcnn import InputError, Matcher, build_model
from keras_mpcnn.presets import PRESETS, configure
from tests.support import SMALL, class_pairs, graded_pairs, settings, write_csv

TRAIN, DEV = graded_pairs(200), graded_pairs(50, 1)
PAIRS = [row[:2] for row in DEV]


def fit(vectors, preset="smcnn-comp", train=TRAIN, dev=DEV, callbacks=(), **options):
    return Matcher(preset, vectors, **SMALL | options).fit(train, dev, callbacks=callbacks)


def test_all_three_tasks_are_learnt(similarity, ranking, multiclass):
    assert similarity.matcher.metrics["dev"]["pearson"] > 0.9
    assert ranking.matcher.metrics["dev"]["map"] > 0.9
    assert multiclass.matcher.metrics["dev"]["accuracy"] > 0.7


@pytest.mark.slow
def test_the_seed_decides_the_result(vectors):
    first, again, other = (
        fit(vectors, epochs=2, dropout=0.3, seed=seed).predict(PAIRS) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3


def test_it_slows_and_stops_on_a_plateau_and_keeps_the_best(vectors):
    reversed_dev = [(a, b, 6 - grade) for a, b, grade in DEV]  # so that learning makes dev worse
    options = {"learning_rate": 0.01, "patience": 3, "plateau_patience": 2, "plateau_factor": 0.5}
    metrics = fit(vectors, dev=reversed_dev, **options).metrics
    scores = [epoch["dev"]["pearson"] for epoch in metrics["history"]]
    assert len(scores) == metrics["best_epoch"] + 3
    assert metrics["dev"]["pearson"] == pytest.approx(max(scores), abs=1e-6)
    assert max(scores) > scores[-1]
    rates = [epoch["learning_rate"] for epoch in metrics["history"]]
    assert rates[-1] == pytest.approx(rates[-2] / 2)


def test_it_says_when_the_baseline_is_better_and_when_texts_are_cut(vectors, capsys):
    fit(vectors, "smcnn", epochs=1, learning_rate=1e-9, max_tokens=8)
    messages = capsys.readouterr().err
    assert "does not beat the baseline" in messages
    assert (
        f"{sum(2 * (len(a.split()) > 8) for a, _, _ in TRAIN)} of 400 training texts are cut to 8"
        in messages
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("error:Model doesn.t support")
@pytest.mark.parametrize(
    "options",
    [
        {"preset": "mpcnn", "widths": (2,), "per_dim_filters": 2, "batch_renorm": True},
        {"preset": "lite-plus", "attention": "abcnn", "train_vectors": True},
        {"preset": "default", "xla": True, "mixed_precision": True},
    ],
    ids=lambda options: options["preset"],
)
def test_the_variants_learn(vectors, options):
    history = fit(vectors, epochs=5, learning_rate=0.01, **options).metrics["history"]
    assert history[-1]["loss"] < 0.85 * history[0]["loss"]
    assert history[-1]["dev"]["pearson"] > 0.3


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"accurate", "reranker"}))
def test_identical_and_empty_texts_give_finite_gradients(preset):
    config = configure(preset, {"filters": 4, "widths": (1, 3), "train_vectors": True}).model
    model = build_model(config, np.random.default_rng(0).normal(size=(9, 4)), classes=3)
    ids = np.array([[1, 2, 3, 4], [5, 0, 0, 0], [0, 0, 0, 0]], "int32")
    with tf.GradientTape() as tape:
        loss = -tf.math.log(model([ids, ids])[:, 0])
    gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, model.trainable_weights)]
    assert all(np.isfinite(gradient).all() for gradient in gradients)


def poison_in_epoch(number):
    class Poison(keras.callbacks.Callback):
        def on_epoch_begin(self, epoch, logs=None):
            if epoch + 1 == number:
                bias = self.model.get_layer("output").bias
                bias.assign(bias * np.nan)

    return [Poison()]


def test_a_late_nan_keeps_the_best_epoch(vectors, capsys):
    matcher = fit(vectors, epochs=4, callbacks=poison_in_epoch(2))
    assert "the loss became NaN in epoch 2" in capsys.readouterr().err
    assert matcher.metrics["best_epoch"] == 1
    assert np.isfinite(matcher.predict(PAIRS)).all()


def test_a_nan_loss_from_the_start_is_a_plain_error(vectors):
    with pytest.raises(InputError, match=r"(?s)loss became NaN in epoch 1.*learning_rate"):
        fit(vectors, epochs=2, learning_rate=1e30)


def test_a_nan_correlation_is_a_plain_error(vectors):
    with pytest.raises(InputError, match="correlation was NaN"):
        fit(vectors, dev=[("a dog", "a cat", grade) for grade in (1, 2, 3, 4)], epochs=1)
    with pytest.raises(InputError, match="all 50 labels are the same"):
        fit(vectors, dev=[(a, b, 3) for a, b in PAIRS])


def test_a_dev_set_with_foreign_labels_fails_before_training(vectors):
    with pytest.raises(InputError, match="'perhaps' is not one of the model's"):
        fit(vectors, train=class_pairs(50, ["no", "yes"]), dev=class_pairs(20, ["no", "perhaps"]))


@pytest.mark.slow
def test_keras_callbacks_work_as_they_do_elsewhere(vectors, tmp_path):
    callbacks = [
        keras.callbacks.CSVLogger(tmp_path / "log.csv"),
        keras.callbacks.ModelCheckpoint(tmp_path / "last.keras"),
        keras.callbacks.TensorBoard(str(tmp_path / "logs")),
        keras.callbacks.LearningRateScheduler(lambda epoch: 0.01 / (epoch + 1)),
        keras.callbacks.EarlyStopping("val_pearson", min_delta=2, patience=1, mode="max"),
    ]
    matcher = Matcher(vectors=vectors, epochs=9, **SMALL).fit(graded_pairs(80), callbacks=callbacks)
    rates = [record["learning_rate"] for record in matcher.metrics["history"]]
    assert rates == pytest.approx([0.01, 0.005])
    assert "val_pearson" in (tmp_path / "log.csv").read_text()
    ids = matcher.tokenize(["a dog"])
    assert keras.models.load_model(tmp_path / "last.keras")([ids, ids]).shape == (1, 5)


@pytest.mark.slow
def test_tensorboard_logs_hold_the_dev_metrics(mpcnn, vectors, tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    data = write_csv(tmp_path / "pairs.csv", graded_pairs(80))
    options = ["--vectors", vectors, "--epochs", 2, "--tensorboard", tmp_path / "logs"]
    assert mpcnn("train", data, "--out", tmp_path / "model", *options, *settings(SMALL)).code == 0
    events = EventAccumulator(str(tmp_path / "logs/validation")).Reload()
    assert [event.step for event in events.Tensors("epoch_pearson")] == [0, 1]


@pytest.mark.slow
def test_the_baseline_keeps_the_untrained_vectors(vectors, tmp_path):
    fit(vectors, "smcnn", train_vectors=True, epochs=1, learning_rate=0.1).save(tmp_path / "tuned")
    frozen = fit(vectors, "smcnn", epochs=1)
    baseline = Matcher.load(tmp_path / "tuned").evaluate(DEV)["baseline"]
    assert baseline == pytest.approx(frozen.metrics["baseline"]["dev"])
