"""A pair has one score, whatever the command and whatever else is in the corpus."""

import json
import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_mpcnn import Matcher
from keras_mpcnn.runtime.onnx_engine import open_session
from tests.support import WORDS, clustered_texts

texts = st.lists(st.sampled_from([*WORDS, "4821", "48213", "汉"]), min_size=1, max_size=8)
corpora = st.lists(texts.map(" ".join), min_size=2, max_size=30, unique=True)


@pytest.fixture(scope="module", params=["similarity", "ranking", "duplicates", "accurate"])
def folder(request):
    return request.getfixturevalue(request.param).folder


@pytest.fixture(scope="module")
def matcher(folder):
    return Matcher.load(folder)


def test_every_command_and_the_onnx_file_agree(matcher, folder):
    session = open_session((folder / "model.onnx").read_bytes())
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["thresholds"]) == matcher.thresholds

    @settings(max_examples=15)
    @given(corpora)
    def agree(corpus):
        query, *corpus = corpus
        scores = session.run(["score"], {"text_a": [query] * len(corpus), "text_b": corpus})[0]
        np.testing.assert_allclose(matcher.predict([(query, b) for b in corpus]), scores, atol=1e-4)
        for hit in [*matcher.rank(query, corpus), *matcher.search(query, corpus, top_k=3)]:
            assert hit["score"] == pytest.approx(scores[hit["corpus_id"]], abs=1e-4)
        (link,) = matcher.link(
            [query], corpus, threshold=matcher.labels[0] if matcher.task == "similarity" else 0
        )
        assert link["score"] == pytest.approx(scores[link["right_id"]], abs=1e-4)

        for other, score in zip(corpus[:2], scores, strict=False):
            if matcher.task != "ranking":  # which text comes first would matter
                below, above = (matcher.dedupe([query, other], score + by) for by in (-1e-3, 1e-3))
                assert (below, above) == ([0, 0], [0, 1])

    agree()


@settings(max_examples=15)
@given(corpora)
def test_a_text_finds_its_own_copy(matcher, corpus):
    links = matcher.link(corpus, corpus[::-1])
    assert [link["right_id"] for link in links] == [*reversed(range(len(corpus)))]


@settings(max_examples=5)
@given(st.randoms(use_true_random=False))
def test_shuffled_rows_give_the_same_clusters(matcher, draw):
    rows = [*clustered_texts(20), "The Red Dog", "the red dog", ""]
    scores = matcher.predict([*zip(rows[:80:2], rows[1:80:2], strict=True)])

    def groups(rows):
        clusters = matcher.dedupe(rows, float(np.median(scores)))
        return {
            frozenset(r for r, c in zip(rows, clusters, strict=True) if c == own)
            for own in clusters
        }

    expected = groups(rows)
    assert 10 < len(expected) < 75
    assert groups(random.Random(draw.randrange(1000)).sample(rows, len(rows))) == expected


def test_nearly_all_pairs_of_a_cluster_reach_the_threshold(duplicates):
    rows, matcher = [*clustered_texts(8, 40)], Matcher.load(duplicates.folder)
    clusters = matcher.dedupe(rows, 0.5)
    joined = [
        (a, b) for (a, i), (b, j) in combinations(zip(rows, clusters, strict=True), 2) if i == j
    ]
    assert len(joined) > 500
    assert np.mean(matcher.predict(joined) < 0.5) <= 0.05


@pytest.mark.parametrize(("lefts", "rights"), [(30, 30), (200, 150), (5, 40)])
def test_unique_copes_with_any_number_of_copies(duplicates, lefts, rights):
    """Half of the right rows are exact copies, and the others differ from each other in space."""
    text = "the red dog throws a ball"
    right = [text + " " * row * (row % 2) for row in range(rights)] + ["piano music in cafe"]
    links = duplicates.matcher.link([text] * lefts, right, unique="right")
    chosen = [link["right_id"] for link in links if link["right_id"] is not None]
    assert len(set(chosen)) == len(chosen) == min(lefts, rights)
    assert max(chosen) < rights


def test_rows_with_only_a_minor_field_match_nothing(duplicates, capsys):
    table = {
        "name": ["red dog bread", "red dog bread", "", "", "big horse", "small cat"],
        "street": ["river street", "river street", "", "", "", "park street"],
        "city": ["kitchen", "kitchen", "kitchen", "kitchen", "kitchen", "boat"],
    }
    matcher, columns = duplicates.matcher, list(table)
    assert matcher.dedupe(table, text=columns) == [0, 0, 1, 2, 3, 4]
    assert '2 rows with only minor fields, such as "kitchen"' in capsys.readouterr().err
    links = matcher.link(table, table, text=columns)
    assert [link["right_id"] for link in links] == [0, 0, None, None, 4, 5]
    assert matcher.link(["kitchen"], table, text_b=columns)[0]["right_id"] not in (2, 3)

    names = {"city": ["", "", "boat"], "name": ["big horse", "big horse", "small red cat"]}
    assert matcher.dedupe(names, text=list(names)) == [0, 0, 1]
