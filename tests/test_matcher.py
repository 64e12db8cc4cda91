import json
import logging
import pickle
import re
import shutil
import sys

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.modeling.keras_model import KerasEngine
from keras_mpcnn.store.files import FILES
from keras_mpcnn.store.folder import read_folder
from keras_mpcnn.text.encoded import EncodedTexts
from tests.support import WORDS, class_pairs, python, write_csv

texts = st.lists(st.sampled_from([*WORDS, "Xyzzy", "😀", "\ud83d"]), max_size=30).map(" ".join)
batches = st.lists(st.tuples(texts, texts), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def loaded(similarity):
    return Matcher.load(similarity.folder)


@settings(max_examples=25)
@given(batches)
def test_a_pair_scores_the_same_alone_in_a_batch_swapped_and_in_onnx(similarity, loaded, pairs):
    alone = [similarity.matcher.predict([pair])[0] for pair in pairs]
    for matcher in (similarity.matcher, loaded):
        np.testing.assert_allclose(matcher.predict(pairs), alone, atol=1e-4)
        np.testing.assert_allclose(matcher.predict([(b, a) for a, b in pairs]), alone, atol=1e-4)


@given(batches)
def test_the_baseline_is_the_cosine_of_weighted_sums(similarity, pairs):
    trained = read_folder(similarity.folder)[0]
    weighted = trained.weights["embedding/vectors"] * trained.weights["embedding/rarity"][:, None]
    sums = [
        [weighted[trained.tokenizer.encode(text)].sum(axis=0) for text in pair] for pair in pairs
    ]
    expected = [a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-9) for a, b in sums]
    a, b = (EncodedTexts.of(side, trained.tokenizer) for side in zip(*pairs, strict=True))
    np.testing.assert_allclose(
        front_end_of(trained).word_embedder.cosines(a, b), expected, atol=1e-5
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["similarity", "ranking", "multiclass"])
def test_a_fresh_process_gets_the_best_epoch_again_without_tensorflow(name, request, tmp_path):
    trained = request.getfixturevalue(name)
    script = (
        "import json, sys; from keras_mpcnn import Matcher\n"
        "print(json.dumps(Matcher.load(sys.argv[1]).evaluate(sys.argv[2])))\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    result = python("-c", script, trained.folder, write_csv(tmp_path / "dev.csv", trained.dev))
    assert result.returncode == 0, result.stderr
    evaluation, saved = json.loads(result.stdout), trained.matcher.metrics
    assert evaluation["metrics"] == pytest.approx(saved["dev"], abs=1e-4)
    if name != "ranking":  # whose calibration adds its cosine, after the last epoch
        best = saved["history"][saved["best_epoch"] - 1]["dev"]
        assert saved["dev"] == pytest.approx(best, abs=1e-4)
    assert evaluation["baseline"] == pytest.approx(saved["baseline"]["dev"])
    for metric, (low, high) in evaluation["intervals"].items():
        assert low <= evaluation["metrics"][metric] <= high


def test_probabilities_come_with_their_class_names(multiclass):
    pairs = [
        ("the dog eats bread", "the dog eats bread"),
        ("the dog eats bread", "red boat on river"),
    ]
    probabilities = multiclass.matcher.predict_proba(pairs)
    assert [list(row) for row in probabilities] == [["apart", "near", "same"]] * 2
    assert multiclass.matcher.predict_labels(pairs) == ["same", "apart"]
    np.testing.assert_allclose(
        multiclass.matcher.predict(pairs), [max(row.values()) for row in probabilities]
    )


def test_rank(ranking):
    candidates = ["red boat on river near park", "dog eats bread in big kitchen", "cat"]
    hits = ranking.matcher.rank("the dog eats bread", np.array(candidates), top_k=2)
    assert len(hits) == 2
    assert hits[0] == {
        "corpus_id": 1,
        "score": pytest.approx(ranking.matcher.predict([("the dog eats bread", candidates[1])])[0]),
        "text": candidates[1],
        "span": [0, len(candidates[1])],
    }
    assert hits[0]["score"] > hits[1]["score"]
    assert ranking.matcher.rank("anything", []) == []


def test_predict_takes_tables_and_nothing(loaded):
    pairs = [("a dog sings", "a cat sings"), ("red boat", "the red boat")]
    expected = loaded.predict(pairs)
    for given_as in (
        pd.DataFrame(pairs, columns=["first", "second"]),
        iter(pairs),
        np.array(pairs),
        [(*p, 1) for p in pairs],
    ):
        np.testing.assert_array_equal(loaded.predict(given_as), expected)
    assert loaded.predict([]).shape == (0,)


def test_misuse(loaded, multiclass):
    for mistake, message in [
        (lambda: Matcher().predict([("a", "b")]), "no model yet"),
        (lambda: loaded.predict(("a", "b")), "one pair"),
        (lambda: loaded.predict([("a text", ["a", "list"])]), "row 1"),
        (lambda: loaded.predict([("a", "b " * 50_000_000)]), "longer than the limit"),
        (lambda: loaded.predict_labels([("a", "b")]), "no classes"),
        (lambda: loaded.rank("a", "b"), "one string"),
        (lambda: loaded.rank("a", ["b"], top_k=0), "at least 1"),
        (lambda: multiclass.matcher.rank("a", ["b"]), "3 classes"),
        (lambda: loaded.evaluate([("a", "b")]), "no labels"),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()


def test_a_loaded_model_needs_no_folder_and_saves_the_same_files(similarity, tmp_path):
    matcher = Matcher.load(shutil.copytree(similarity.folder, tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy")
    matcher.save(tmp_path / "again")
    for name in FILES:
        assert (tmp_path / "again" / name).read_bytes() == (similarity.folder / name).read_bytes()


def test_changes_to_the_keras_model_are_scored_and_saved(similarity, tmp_path):
    matcher, pairs = Matcher.load(similarity.folder), [("a dog", "a red dog")]
    before = matcher.predict(pairs)
    assert isinstance(matcher.model, keras.Model)
    np.testing.assert_allclose(matcher.predict(pairs), before, atol=1e-4)
    matcher.model.get_layer("output").bias.assign([50, 0, 0, 0, 0])
    matcher.save(tmp_path / "changed")
    np.testing.assert_allclose(Matcher.load(tmp_path / "changed").predict(pairs), [1], atol=1e-3)


def test_nothing_that_was_measured_outlives_a_change_to_the_weights(duplicates, tmp_path, capsys):
    matcher = Matcher.load(duplicates.folder)
    ids = [matcher.tokenize([row[side] for row in duplicates.dev]) for side in (0, 1)]
    matcher.model.compile("adam", "sparse_categorical_crossentropy")
    assert matcher.metrics == duplicates.matcher.metrics
    matcher.model.fit(ids, np.zeros(len(duplicates.dev)), batch_size=200, verbose=0)
    matcher.save(tmp_path)
    assert capsys.readouterr().err.count("the metrics are dropped") == 1

    changed = Matcher.load(tmp_path)
    assert changed.thresholds == dict.fromkeys(duplicates.matcher.thresholds, 0.5)
    assert (changed.metrics["dev"], "precision_curve" in changed.metrics) == (None, False)
    assert "has not been measured since" in (tmp_path / "README.md").read_text()
    assert "<html" in changed.report(duplicates.dev).html


def test_explain_and_export_leave_a_loaded_matcher_on_onnx(similarity, tmp_path, monkeypatch):
    matcher, pairs = Matcher.load(similarity.folder), [("a dog", "a cat")]
    before = matcher.predict(pairs)
    matcher.explain("a dog", "a cat")
    matcher.export(tmp_path / "encoder.onnx", encoder=True)
    monkeypatch.delattr(KerasEngine, "run_ids")
    np.testing.assert_array_equal(matcher.predict(pairs), before)


def test_a_matcher_can_be_pickled_after_it_has_scored(similarity, loaded):
    pairs = [("a dog", "a cät")]
    for matcher in (similarity.matcher, loaded):
        expected = matcher.predict(pairs)
        matcher.search("a dog", ["a cat"])
        copy = pickle.loads(pickle.dumps(matcher))
        np.testing.assert_allclose(copy.predict(pairs), expected, atol=1e-4)


@pytest.mark.slow
def test_a_loaded_matcher_fits_again_without_the_file_of_its_vectors(similarity):
    matcher = Matcher.load(similarity.folder).fit(class_pairs(100, ["no", "yes"]))
    assert matcher.labels == ["no", "yes"]
    np.testing.assert_array_equal(matcher.tokenize(WORDS), similarity.matcher.tokenize(WORDS))


def test_the_repr_says_what_was_learnt(loaded):
    assert "filters=8" in repr(loaded)
    pearson = loaded.metrics["dev"]["pearson"]
    assert repr(loaded).endswith(f"on a scale from 1 to 5; dev pearson {pearson:.3f}")


def test_advice_is_spelled_for_its_reader(mpcnn, loaded, similarity, tmp_path):
    data = write_csv(tmp_path / "pairs.csv", [("a dog sings", "a cat sings")], ["a", "b"])
    with pytest.raises(InputError, match="name it with label="):
        loaded.evaluate(data)
    assert "name it with --label" in mpcnn("evaluate", similarity.folder, data).err


def test_messages_reach_an_applications_handlers_and_the_screen_once(loaded, capsys, caplog):
    handler = logging.StreamHandler(sys.stderr)
    logging.root.addHandler(handler)
    try:
        loaded.predict([("dog " * 2100, "a")])
    finally:
        logging.root.removeHandler(handler)
    assert capsys.readouterr().err.count("cut at 2,048") == caplog.text.count("cut at 2,048") == 1


def test_every_way_of_scoring_warns_once_of_texts_that_the_model_cannot_read(loaded, capsys):
    texts = ["dog " * 2100, "مرحبا بالعالم", "こんにちは世界", "the café opens 😀"]
    pairs = [(text, "a dog") for text in texts]
    for job in (
        lambda: loaded.predict(pairs),
        lambda: list(loaded.predict_stream(pairs)),
        lambda: loaded.rank("a dog", texts),
        lambda: loaded.search("a dog", texts),
        lambda: loaded.dedupe(texts),
        lambda: loaded.evaluate([(a, b, 1 + row) for row, (a, b) in enumerate(pairs)]),
    ):
        job()
        messages = capsys.readouterr().err
        assert re.findall(r"(\d) of \d texts \w+ (cut|mostly)", messages) == [
            ("1", "cut"),
            ("2", "mostly"),
        ]
        assert "Split such texts" in messages
        assert "multilingual" in messages
    loaded.predict([("the dog sings", "Someone is MAKING música")])
    assert not capsys.readouterr().err


def test_labels_on_another_scale_are_warned_of(loaded, similarity, capsys):
    loaded.evaluate([(a, b, 25 * (grade - 1)) for a, b, grade in similarity.dev])
    assert "labels run from 0 to 100, and the model's scores from 1 to 5" in capsys.readouterr().err
    loaded.evaluate(similarity.dev)
    assert "labels run" not in capsys.readouterr().err


def test_a_failed_export_does_not_cost_the_weights(similarity, ranking, tmp_path, monkeypatch):
    def refuse(*_):
        raise RuntimeError("the converter broke")

    monkeypatch.setattr("keras_mpcnn.export.formats.verified_onnx", refuse)
    earlier, pairs = shutil.copytree(ranking.folder, tmp_path / "earlier"), [("a dog", "a cat")]
    for out, rescued in (("new", "new"), ("earlier", "earlier-without-onnx")):
        with pytest.raises(InputError, match=rf"(?s)converter broke.*safe in \S*{rescued},"):
            similarity.matcher.save(tmp_path / out)
        assert not (tmp_path / rescued / "model.onnx").exists()
    assert Matcher.load(earlier).task == "ranking"
    np.testing.assert_allclose(
        Matcher.load(tmp_path / "new").predict(pairs), similarity.matcher.predict(pairs)
    )
