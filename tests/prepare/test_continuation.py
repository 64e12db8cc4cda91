import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from tests.support import class_pairs, graded_pairs, ranked_pairs, write_csv


@pytest.mark.slow
def test_a_model_goes_on_from_its_weights_with_its_scale(mpcnn, similarity, tmp_path):
    middling = [row for row in graded_pairs(200, 7) if 2 <= row[2] <= 4]
    data = write_csv(tmp_path / "new.csv", middling)
    options = ["--init", similarity.folder, "--epochs", 1, "--set", "learning_rate=1e-7"]
    assert mpcnn("train", data, "--out", tmp_path / "model", *options).code == 0
    pairs = [row[:2] for row in similarity.dev]
    scores = Matcher.load(tmp_path / "model").predict(pairs)
    np.testing.assert_allclose(scores, similarity.matcher.predict(pairs), atol=1e-3)


@pytest.mark.slow
def test_other_labels_need_the_task_and_get_a_new_last_layer(similarity):
    rows = class_pairs(200, ["no", "yes"])
    with pytest.raises(InputError, match="pass task="):
        Matcher().fit(rows, init=similarity.matcher)
    matcher = Matcher(task="classification", epochs=3, learning_rate=0.01)
    matcher.fit(rows, init=similarity.matcher)
    assert matcher.metrics["dev"]["accuracy"] > 0.8
    assert matcher.predict_labels([("a red dog sings", "a red dog sings")]) == ["yes"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"filters": 9}, "filters"),
        ({"preset": "lite"}, "preset"),
        ({"vectors": "random"}, "vectors"),
    ],
)
def test_the_layers_and_the_vectors_stay(similarity, arguments, named):
    with pytest.raises(InputError, match=f"can't change .*{named}"):
        Matcher(**arguments).fit(graded_pairs(40), init=similarity.folder)


@pytest.mark.slow
def test_a_symmetric_model_loses_its_symmetry_for_ranking(similarity):
    matcher = Matcher(task="ranking", epochs=1).fit(ranked_pairs(20), init=similarity.matcher)
    one_way, other_way = matcher.predict(
        [("a dog", "the red dog eats"), ("the red dog eats", "a dog")]
    )
    assert abs(one_way - other_way) > 1e-5  # a symmetric model differs only by rounding
