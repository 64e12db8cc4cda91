"""`Matcher` as scikit-learn estimators, for `Pipeline`, `cross_val_score` and `GridSearchCV`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from keras_mpcnn.config import DEFAULT_VECTORS, Config
from keras_mpcnn.data import read_pairs
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.store.trained import Build

__all__ = ["MatcherClassifier", "MatcherRegressor"]


class _Estimator(BaseEstimator):
    """Each option of docs/options.md is a parameter too, so that a search can set it."""

    def __init__(
        self,
        preset: str = "default",
        vectors: str = DEFAULT_VECTORS,
        *,
        build: Build | None = None,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self.preset, self.vectors, self.build, self.threads = preset, vectors, build, threads
        self._options = options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._options

    def set_params(self, **parameters: Any) -> Self:
        known = Config().options()
        self._options = self._options | {n: v for n, v in parameters.items() if n in known}
        return super().set_params(**{n: v for n, v in parameters.items() if n not in known})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _fit(self, X: Any, y: Any, task: str) -> None:
        arguments: dict[str, Any] = {"task": task} | self.get_params()
        self.matcher_ = Matcher(**arguments).fit(X, np.ravel(y))

    @property
    def _matcher(self) -> Matcher:
        check_is_fitted(self, "matcher_")
        return self.matcher_


class MatcherClassifier(ClassifierMixin, _Estimator):
    """A scikit-learn classifier of pairs of texts. `X` has two columns of text.

    After `fit`, `classes_` has the classes, and `matcher_` is the `Matcher`, to save or export.
    With two classes, `predict` cuts at the matcher's own threshold, and not at a half.

    Args:
        preset: As for `Matcher`.
        vectors: As for `Matcher`.
        build: As for `Matcher`.
        threads: As for `Matcher`.
        **options: Any option of docs/options.md. `set_params` and a search take them too.

    Example:
        >>> pairs = read_pairs("answers.csv")
        >>> X = list(zip(pairs.text_a, pairs.text_b))
        >>> MatcherClassifier(epochs=1, folds=0).fit(X, pairs.labels).predict_proba(X[:3]).shape
        (3, 2)
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._fit(X, y, "classification")
        self.classes_ = np.unique(np.asarray(y))
        # The matcher has its own order, with the class of matches last, and its own spellings.
        one_of_each = read_pairs([("a", "b", label) for label in self.classes_.tolist()])
        task: Any = self.matcher_._fitted.trained.task
        self._columns = task.classes(one_of_each)
        return self

    def predict(self, X: Any) -> np.ndarray:
        labels, columns = self._matcher.labels, self._columns.tolist()
        return self.classes_[
            [columns.index(labels.index(y)) for y in self._matcher.predict_labels(X)]
        ]

    def predict_proba(self, X: Any) -> np.ndarray:
        rows = [[*row.values()] for row in self._matcher.predict_proba(X)]
        return np.array(rows)[:, self._columns]


class MatcherRegressor(RegressorMixin, _Estimator):
    """A scikit-learn regressor of how similar two texts are. `X` has two columns of text.

    After `fit`, `matcher_` is the `Matcher`, to save or export.

    Args:
        preset: As for `Matcher`.
        vectors: As for `Matcher`.
        build: As for `Matcher`.
        threads: As for `Matcher`.
        **options: Any option of docs/options.md. `set_params` and a search take them too.

    Example:
        >>> pairs = read_pairs("pairs.csv")
        >>> X = list(zip(pairs.text_a, pairs.text_b))
        >>> MatcherRegressor(epochs=1).fit(X, pairs.labels).predict(X[:3]).shape
        (3,)
    """

    def fit(self, X: Any, y: Any) -> Self:
        self._fit(X, y, "similarity")
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._matcher.predict(X)
