from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_mpcnn import Pairs
from keras_mpcnn.tasks import Ranking
from keras_mpcnn.tasks.metrics import (
    accuracy_and_f1,
    best_threshold,
    bootstrap_intervals,
    correlations,
    precision_and_rank,
)
from tests.support import SHARED, needs_shared

scored_rows = st.lists(st.tuples(st.integers(0, 3), st.booleans()), min_size=2, max_size=6).filter(
    lambda rows: any(relevant for _, relevant in rows)
)


def ranking_metrics(scores, labels, groups):
    pairs = Pairs(groups, groups, labels, groups)
    scores = np.array(scores, float)
    return Ranking((0, 1)).metrics(np.column_stack([1 - scores, scores]), pairs)


@given(scored_rows)
def test_ties_get_the_mean_over_every_file_order(rows):
    def in_file_order(order):
        ranked = sorted(order, key=lambda row: -row[0])
        ranks = [rank for rank, (_, relevant) in enumerate(ranked, 1) if relevant]
        return np.mean([found / rank for found, rank in enumerate(ranks, 1)]), 1 / ranks[0]

    expected = np.mean([in_file_order(order) for order in permutations(rows)], axis=0)
    np.testing.assert_allclose(precision_and_rank(*np.array(rows).T), expected)


def test_a_query_without_an_answer_is_left_out():
    metrics = ranking_metrics([0.9, 0.1, 0.5, 0.4], [0, 1, 0, 0], ["p", "p", "q", "q"])
    assert metrics == {"map": 0.5, "mrr": 0.5, "f1": 0.0}


@needs_shared
@pytest.mark.parametrize(
    ("system", "expected"), [("CNN", (0.6284, 0.6373)), ("CNN-Cnt", (0.6675, 0.6818))]
)
def test_agrees_with_trec_eval(system, expected):
    def table(name):
        return [line.split() for line in (SHARED / "data/wikiqa" / name).read_text().splitlines()]

    relevance = {(row[0], row[2]): int(row[3]) for row in table("WikiQA-test.ref")}
    run = table(f"emnlp-table/WikiQA.{system}.test.rank")
    labels = [relevance[row[0], row[2]] for row in run]
    metrics = ranking_metrics([row[4] for row in run], labels, [row[0] for row in run])
    assert (metrics["map"], metrics["mrr"]) == pytest.approx(expected, abs=5e-5)


@given(scored_rows.filter(lambda rows: len({score for score, _ in rows}) > 1))
def test_no_cut_beats_the_chosen_threshold(rows):
    scores, positive = np.array(rows).T

    def merit(cut):
        return sum(accuracy_and_f1((scores >= cut).astype(int), positive, 2).values())

    best = max(merit(cut) for cut in set(scores) if cut > scores.min())
    assert merit(best_threshold(scores, positive)) == pytest.approx(best)


def test_f1_is_the_positive_class_or_the_mean():
    actual, predicted = np.array([1, 1, 1, 0]), np.array([1, 0, 0, 0])
    assert accuracy_and_f1(predicted, actual, 2) == {"accuracy": 0.5, "f1": 0.5}
    metrics = accuracy_and_f1(np.array([0, 1, 1]), np.array([0, 1, 2]), 4)
    assert metrics["f1"] == pytest.approx((1 + 2 / 3 + 0) / 3)


def test_a_constant_score_has_no_correlation():
    metrics = correlations(np.ones(3), np.arange(3.0))
    assert np.isnan(metrics["pearson"])
    assert metrics["mse"] == pytest.approx(2 / 3)


def test_the_bootstrap_finds_the_standard_error():
    sample = np.random.default_rng(1).normal(size=(400, 1))
    low, high = bootstrap_intervals(sample, lambda rows: {"mean": rows.mean()})["mean"]
    assert low < sample.mean() < high
    assert high - low == pytest.approx(2 * 1.96 * sample.std() / 20, rel=0.1)


def test_the_f1_of_ranking_counts_every_pair_at_the_threshold():
    scores, labels = [0.9, 0.6, 0.2, 0.7, 0.1], [1, 0, 1, 0, 0]
    assert ranking_metrics(scores, labels, [*"pppqq"])["f1"] == pytest.approx(2 / 5)
