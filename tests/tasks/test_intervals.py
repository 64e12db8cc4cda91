"""An interval says how little a figure from few pairs is worth."""

import numpy as np
import pytest

from keras_mpcnn.data import Pairs
from keras_mpcnn.tasks import Binary, Ranking
from keras_mpcnn.tasks.evaluation import measure


def measured(task, labels, decisions):
    pairs = Pairs([f"q{row // 10}" for row in range(len(labels))], ["b"] * len(labels), labels)
    probabilities = np.eye(2)[decisions]
    return measure(task((0, 1)), pairs, probabilities, probabilities)


def perfect(task, positives, rows):
    labels = [int(row % 10 == 0 and row < 10 * positives) for row in range(rows)]
    return measured(task, labels, labels)


@pytest.mark.parametrize(("task", "metric"), [(Binary, "f1"), (Ranking, "map")])
def test_a_perfect_score_is_the_less_sure_the_fewer_its_positives(task, metric):
    few, many = (perfect(task, count, 1000).evaluation() for count in (8, 100))
    assert few["metrics"][metric] == few["intervals"][metric][1] == 1
    assert few["intervals"][metric][0] < 0.85
    assert 0.95 < many["intervals"][metric][0] < 1


def test_two_perfect_models_may_still_differ():
    difference = perfect(Binary, 8, 100).difference(perfect(Binary, 8, 100))["f1"]
    assert difference["value"] == 0
    assert difference["interval"][0] < -0.1 < 0.1 < difference["interval"][1]


def test_the_interval_holds_the_true_f1_with_eight_positives():
    draw, labels, recall = np.random.default_rng(0), [1] * 8 + [0] * 32, 0.85
    by_hits = {
        hits: measured(Binary, labels, [1] * hits + [0] * (40 - hits)).evaluation()["intervals"]
        for hits in range(9)
    }
    low, high = np.array([by_hits[hits]["f1"] for hits in draw.binomial(8, recall, 2000)]).T
    truth = 2 * recall / (1 + recall)
    assert np.mean((low <= truth) & (truth <= high)) > 0.95
