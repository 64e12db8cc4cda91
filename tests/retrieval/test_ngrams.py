import random

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from keras_mpcnn.retrieval import ngrams
from keras_mpcnn.retrieval.ngrams import NgramIndex
from tests.support import WORDS


def products(count):
    draw = random.Random(0)
    return [f"{' '.join(draw.sample(WORDS, 3))} X{draw.randrange(10**6)}" for _ in range(count)]


def test_the_cosines_are_those_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(ngrams, "_TEXTS_AT_A_TIME", 7)
    corpus = [*products(20), "", "a", "Привет \t 🙂 мир", "\ud83d"]
    spaced = lambda text: f" {' '.join(text.lower().split())} "  # noqa: E731
    table = TfidfVectorizer(analyzer="char", ngram_range=(3, 4), preprocessor=spaced)
    table = table.fit_transform(corpus)
    index, everyone = NgramIndex(corpus), np.tile(np.arange(24), (24, 1))
    cosines = index.cosines(index.embed(corpus), everyone)
    np.testing.assert_allclose(cosines, (table @ table.T).toarray(), atol=5e-5)

    for own, rows in zip(cosines, index.nearest(index.embed(corpus), 3), strict=True):
        np.testing.assert_allclose(np.sort(own[rows[rows >= 0]]), np.sort(own[own > 0])[-3:], 1e-5)


def test_the_approximate_search_finds_model_numbers_from_few_postings(monkeypatch):
    corpus = products(2000)
    index = NgramIndex(corpus)
    queries = index.embed([f"the big {text.split()[-1].lower()}b" for text in corpus[:200]])
    monkeypatch.setattr(ngrams, "_POSTINGS_APPROXIMATELY", 100)
    assert index._products(index._rarest(queries, 100)).nnz < index._products(queries).nnz / 3
    found = index.nearest(queries, 3, approximately=True)
    assert np.mean((found == np.arange(200)[:, None]).any(axis=1)) > 0.97
