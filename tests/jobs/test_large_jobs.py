"""The shortcuts of a large job, on a small one, beside its thorough result."""

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.jobs import candidates, deduplicating
from keras_mpcnn.jobs.deduplicating import pair_counts, summarize_pair_counts
from keras_mpcnn.retrieval import bound, retriever
from keras_mpcnn.runtime.scorer import Scorer
from tests.support import class_pairs

LEFT, RIGHT, _ = map(list, zip(*class_pairs(1500, [0, 1], 7), strict=True))


@pytest.fixture
def run(duplicates, monkeypatch):
    """Gives a job's result and its number of scored pairs, thoroughly and then as a large job."""
    matcher, counts, scores = Matcher.load(duplicates.folder), [], Scorer.scores
    monkeypatch.setattr(Scorer, "scores", lambda s, a, b: counts.append(len(a)) or scores(s, a, b))

    def both_ways(job):
        thorough, scored = job(matcher), sum(counts)
        for module, name, value in [
            *((own, "FEWEST_QUERIES", 0) for own in (candidates, deduplicating)),
            *((retriever, own, 0) for own in ("_FEW_QUERIES", "_FAST_PRODUCTS")),
            (retriever, "_QUERIES_AT_A_TIME", 400),
            (bound, "SAMPLE", 300),
            (bound, "_FEWEST_MATCHES", 60),
        ]:
            monkeypatch.setattr(module, name, value)
        return thorough, job(matcher), sum(counts) / scored - 1

    return both_ways


@pytest.mark.parametrize("unique", ["none", "right"])
def test_link_scores_fewer_pairs_for_nearly_the_same_result(run, unique):
    thorough, quick, share = run(lambda matcher: matcher.link(LEFT, RIGHT, unique=unique))
    matches = [[link["right_id"] for link in own] for own in (thorough, quick)]
    assert np.mean(np.equal(*matches)) > 0.9
    assert share < 0.7
    assert None not in [link["score"] for link in quick]


def test_runners_up_are_all_scored(run):
    _, quick, _ = run(lambda matcher: matcher.link(LEFT[:500], RIGHT, top_k=12))
    assert min(len(link["others"]) for link in quick) == 11


def test_dedupe_scores_fewer_pairs_and_ignores_the_order_of_the_rows(run, duplicates):
    texts = LEFT + RIGHT
    thorough, quick, share = run(lambda matcher: matcher.dedupe(texts))
    assert summarize_pair_counts(pair_counts(quick, thorough))["f1"] > 0.95
    assert share < 0.8
    backwards = Matcher.load(duplicates.folder).dedupe(texts[::-1])[::-1]
    assert summarize_pair_counts(pair_counts(backwards, quick))["f1"] == 1
