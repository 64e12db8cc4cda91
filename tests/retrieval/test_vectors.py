import pickle

import numpy as np
import pytest

from keras_mpcnn.retrieval import vectors
from keras_mpcnn.retrieval.vectors import VectorIndex


def unit_vectors(count, seed=0, dimensions=8):
    drawn = np.random.default_rng(seed).normal(size=(count, dimensions)).astype("float32")
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


def nearest(queries, corpus, k, approximately=True):
    among = np.ones(len(corpus), bool)
    return VectorIndex.of_vectors(corpus).nearest(queries, k, among, approximately)


@pytest.mark.parametrize("k", [1, 7, 60, 1000])
@pytest.mark.parametrize(("queries", "approximately"), [(50, True), (50, False), (2, False)])
def test_every_way_to_search_all_rows_is_exact(k, queries, approximately, monkeypatch):
    # So that every loop takes several turns, and two queries are scanned in 8 bits.
    for name, value in {"_BLOCK": 2000, "_ROWS_AT_A_TIME": 300, "_PROBES": 20}.items():
        monkeypatch.setattr(vectors, name, value)
    asked, corpus, among = unit_vectors(queries, 1), unit_vectors(800), np.arange(800) % 9 > 0
    index = VectorIndex.of_vectors(corpus)
    rows = index.nearest(asked, k, among, approximately)
    products, found = asked @ corpus.T, min(k, among.sum())
    best = np.take_along_axis(products, rows[:, :found], 1)
    np.testing.assert_allclose(best, -np.sort(-products[:, among])[:, :k], atol=1e-4)
    assert all(len(set(own)) == found for own in rows[:, :found])
    assert among[rows[:, :found]].all()
    assert (rows[:, found:] == -1).all()
    copy = pickle.loads(pickle.dumps(index))
    np.testing.assert_array_equal(copy.nearest(asked, k, among, approximately), rows)


def test_a_scan_in_8_bits_finds_the_exact_nearest_of_long_vectors():
    corpus = unit_vectors(10_000, dimensions=384)
    queries = np.vstack([corpus[:2], np.abs(corpus[2:4]), np.full((1, 384), 384**-0.5, "f")])
    expected = np.argsort(-(queries @ corpus.T))[:, :10]
    np.testing.assert_array_equal(*map(np.sort, (nearest(queries, corpus, 10, False), expected)))


def test_a_few_cells_hold_nearly_all_of_the_nearest():
    queries, corpus = unit_vectors(300, 1), unit_vectors(10_000)  # 250 cells
    expected = np.argsort(-(queries @ corpus.T))[:, :5]
    found = nearest(queries, corpus, 5)
    assert (expected[:, :, None] == found[:, None]).any(axis=2).mean() > 0.9


def test_places_that_the_probed_cells_cannot_fill_come_last(monkeypatch):
    monkeypatch.setattr(vectors, "_PROBES", 1)
    is_found = nearest(unit_vectors(10, 1), unit_vectors(400), 200) >= 0
    assert is_found[:, 0].all()
    assert not is_found[:, -1].any()
    assert (is_found[:, :-1] >= is_found[:, 1:]).all()


def test_copies_and_zero_vectors():
    corpus = np.repeat(np.vstack([np.zeros((1, 8), "float32"), unit_vectors(2)]), 300, axis=0)
    assert (nearest(corpus[300:], corpus, 3) // 300 == np.repeat([1, 2], 300)[:, None]).all()
