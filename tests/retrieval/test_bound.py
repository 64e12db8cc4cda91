import numpy as np
import pytest

from keras_mpcnn.retrieval.bound import Bound, sampled_rows


def job(noise, seed, queries=1000):
    """Scores that follow the nearness, but for this much noise. The first is often far ahead."""
    draw = np.random.default_rng(seed)
    nearness = -np.sort(-draw.uniform(0.2, 0.6, (queries, 12)))
    nearness[::2, 0] += 0.3
    nearness[::50, 4:] = -np.inf
    nearness[::100] = -np.inf
    return nearness, nearness + draw.normal(0, noise, nearness.shape)


@pytest.mark.parametrize(("noise", "most_scored"), [(0.02, 0.25), (0.1, 0.7), (1, 1)])
def test_a_bound_from_a_sample_keeps_the_matches_of_other_queries(noise, most_scored):
    sample, (nearness, scores) = job(noise, 0), job(noise, 1, 20_000)
    admitted = Bound.for_all_matches(*sample, 0.7).admits(nearness)
    assert admitted[scores >= 0.7].mean() > 0.985
    assert admitted.mean() < most_scored
    admitted = Bound.for_best_match(*sample, 0.7).admits(nearness)
    is_best = (scores == scores.max(axis=1, keepdims=True)) & (scores >= 0.7)
    assert admitted[is_best].mean() > 0.97
    assert admitted.mean() < most_scored


@pytest.mark.parametrize("fit", [Bound.for_all_matches, Bound.for_best_match])
def test_a_sample_with_no_match_still_admits_those_of_other_queries(fit):
    nearness, scores = job(0.05, 0)
    assert fit(nearness, scores, 2.0).admits(nearness)[scores > 0.9].all()
    nothing = np.full((5, 1), -np.inf)
    assert fit(nothing, nothing, 0.5) == Bound()


def test_the_sample_does_not_depend_on_the_order_or_on_copies():
    texts = [f"text {number}" for number in range(3000)]
    others = texts[::-1] + texts[:1] * 5000
    assert [texts[row] for row in sampled_rows(texts)] == [others[r] for r in sampled_rows(others)]


def test_matches_that_stand_out_are_all_kept():
    sample, (nearness, _) = job(0, 0)[0], job(0, 1, 20_000)
    for own in (sample, nearness):
        own[::2, 0] += 0.3
    assert Bound.for_all_matches(sample, sample, 0.7).admits(nearness)[nearness >= 0.7].all()
