import json
import shutil

import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.store.folder import FILES, ModelFolder
from keras_mpcnn.text.encoded import EncodedTexts
from tests.support import WORDS, python, write_csv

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
    trained = ModelFolder(similarity.folder).trained()
    weighted = trained.weights["embedding/vectors"] * trained.weights["embedding/rarity"][:, None]
    sums = [
        [weighted[trained.tokenizer.encode(text)].sum(axis=0) for text in pair] for pair in pairs
    ]
    expected = [a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-9) for a, b in sums]
    a, b = (EncodedTexts.of(side, trained.tokenizer) for side in zip(*pairs, strict=True))
    np.testing.assert_allclose(trained.baseline_embedder.cosines(a, b), expected, atol=1e-5)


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
    assert evaluation["metrics"] == pytest.approx(
        saved["history"][saved["best_epoch"] - 1]["dev"], abs=1e-4
    )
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
        "score": pytest.approx(hits[0]["score"]),
        "text": candidates[1],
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
        (lambda: loaded.predict([("a text", None)]), "row 1"),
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
    matcher, pairs = Matcher.load(similarity.folder), [("a dog", "a dog")]
    before = matcher.predict(pairs)
    assert isinstance(matcher.model, keras.Model)
    np.testing.assert_allclose(matcher.predict(pairs), before, atol=1e-4)
    matcher.model.get_layer("output").bias.assign([50, 0, 0, 0, 0])
    matcher.save(tmp_path / "changed")
    np.testing.assert_allclose(Matcher.load(tmp_path / "changed").predict(pairs), [1], atol=1e-3)
