"""scikit-learn's tools on our estimators, and `Matcher.fit(X, y)`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.data.options import DETECT
from keras_mpcnn.data.scoring_inputs import as_labels, with_labels
from keras_mpcnn.sklearn import MatcherClassifier, MatcherRegressor
from tests.support import SMALL, class_pairs, graded_pairs

QUICK = SMALL | {"filters": 0, "epochs": 3, "learning_rate": 0.02, "folds": 0}


def test_options_are_parameters():
    estimator = clone(MatcherRegressor("lite", epochs=3).set_params(dropout=0.1, preset="smcnn"))
    assert {
        "preset": "smcnn",
        "epochs": 3,
        "dropout": 0.1,
    }.items() <= estimator.get_params().items()
    with pytest.raises(ValueError, match="Invalid parameter 'dropuot'"):
        estimator.set_params(dropuot=0.1)
    with pytest.raises(NotFittedError):
        estimator.predict([("a", "b")])


@pytest.mark.slow
def test_a_classifier_in_a_pipeline_keeps_scikit_learns_order_of_classes(vectors):
    table = pd.DataFrame(class_pairs(300, ["not duplicate", "duplicate"]), columns=[*"aby"])
    lower = FunctionTransformer(lambda X: X.map(str.lower))
    pipeline = make_pipeline(lower, MatcherClassifier(vectors=vectors, **QUICK))
    pipeline.fit(table[["a", "b"]], table.y)
    assert pipeline.score(table[["a", "b"]], table.y) > 0.8
    assert (pipeline.classes_[0], pipeline[-1].matcher_.labels[1]) == ("duplicate", "duplicate")
    pairs = pd.DataFrame({"a": ["The Dog", "the dog"], "b": ["the dog", "red boat"]})
    for own in (pipeline[-1], pickle.loads(pickle.dumps(pipeline[-1]))):
        assert own.predict_proba(pairs).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.slow
def test_a_regressor_is_cross_validated_and_searched(vectors):
    rows, estimator = (
        np.array(graded_pairs(400), object),
        MatcherRegressor(vectors=vectors, **QUICK),
    )
    X, y, split = rows[:, :2], rows[:, 2].astype(float), [(np.arange(300), np.arange(300, 400))]
    search = GridSearchCV(estimator, {"learning_rate": [1e-9, 0.02]}, cv=split, refit=False).fit(
        X, y
    )
    assert search.best_params_ == {"learning_rate": 0.02}
    assert cross_val_score(estimator, X, y, cv=split) == pytest.approx([search.best_score_])
    assert search.best_score_ > 0.7


def test_the_second_argument_is_labels_only_if_it_holds_single_values(vectors):
    rows = graded_pairs(3)
    for labels in ([1, 0, 1], pd.Series([1, 0, 1]), np.array([[1], [0], [1]])):
        assert with_labels([row[:2] for row in rows], as_labels(labels), DETECT).labels == [1, 0, 1]
    assert [*map(as_labels, ("dev.csv", rows, pd.DataFrame(rows), None))] == [None] * 4
    assert with_labels(["a", "b"], ["x", "y"], DETECT) == {"text": ["a", "b"], "intent": ["x", "y"]}
    with pytest.raises(InputError, match="3 rows, and the second argument 2 values"):
        Matcher(vectors=vectors).fit([row[:2] for row in rows], [1, 0])
