import numpy as np
import pytest

from keras_mpcnn._utils import neighbours


@pytest.fixture(autouse=True)
def always_approximate(monkeypatch):
    monkeypatch.setattr(neighbours, "_FEW_QUERIES", 0)
    monkeypatch.setattr(neighbours, "_FAST_PRODUCTS", 0)


def unit_vectors(count, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, 8)).astype("float32")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("k", [1, 7, 60, 1000])
def test_probing_every_cell_is_the_exact_search(k, monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 2000)  # so that every loop takes several turns
    queries, corpus = unit_vectors(50, 1), unit_vectors(800)
    rows, best = neighbours.nearest(queries, corpus, k)
    products = queries @ corpus.T
    np.testing.assert_allclose(best, -np.sort(-products)[:, :k], atol=1e-6)
    np.testing.assert_allclose(np.take_along_axis(products, rows, 1), best, atol=1e-6)
    assert all(len(set(own)) == len(own) for own in rows)


def test_a_few_cells_hold_nearly_all_of_the_nearest():
    queries, corpus = unit_vectors(300, 1), unit_vectors(10_000)  # 250 cells
    expected = np.argsort(-(queries @ corpus.T))[:, :5]
    assert np.mean(neighbours.nearest(queries, corpus, 5)[0] == expected) > 0.98


def test_places_that_the_probed_cells_cannot_fill_come_last(monkeypatch):
    monkeypatch.setattr(neighbours, "_PROBES", 1)
    rows, best = neighbours.nearest(unit_vectors(10, 1), unit_vectors(400), 200)
    assert (rows[:, 0] >= 0).all()
    assert (rows[:, -1] == -1).all()
    assert (best[rows < 0] == -1).all()
    assert (np.diff(best) <= 0).all()


def test_copies_and_zero_vectors():
    corpus = np.repeat(np.vstack([np.zeros((1, 8), "float32"), unit_vectors(2)]), 300, axis=0)
    rows, best = neighbours.nearest(corpus[300:], corpus, 3)
    np.testing.assert_allclose(best, 1, atol=1e-6)
    assert (rows // 300 == np.repeat([1, 2], 300)[:, None]).all()
