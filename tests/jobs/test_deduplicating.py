import csv
import io
from itertools import combinations, product

import numpy as np
import pytest

from keras_mpcnn import InputError
from keras_mpcnn.jobs.clustering import cluster
from tests.support import WORDS, write_csv


def test_every_row_comes_back_with_its_columns_and_a_cluster(mpcnn, similarity, tmp_path):
    rows = [
        ["007", "the red dog throws a big ball in the park", "=1+1"],
        ["8", "someone eats green apple bread", "x"],
        ["9", "", "x"],
        ["10", "in the park the red dog throws a big ball", "x"],
        ["11", "", "x"],
        ["12", "Someone  EATS green apple bread", "x"],
    ]
    data = write_csv(tmp_path / "tickets.csv", rows, ["id", "body", "cluster"])
    command = ["dedupe", similarity.folder, data, "--text", "body"]
    header, *written = csv.reader(io.StringIO(mpcnn(*command).out))
    assert header == ["id", "body", "cluster", "predicted_cluster", "representative", "score"]
    assert [row[:2] for row in written] == [row[:2] for row in rows]
    assert written[0][2] == "'=1+1"
    clusters = [row["cluster"] for row in mpcnn(*command, "--json").json]
    assert [int(row[3]) for row in written] == clusters == [0, 1, 2, 0, 3, 1]
    assert [int(row[4]) for row in written] == [0, 5, 2, 0, 4, 5]  # the longest, or the first
    assert "from 1 to 5, so every pair passes" in mpcnn(*command, "--threshold", 0.8).err
    assert similarity.matcher.dedupe([row[1] for row in rows], threshold=5.1) == [0, 1, 2, 3, 4, 1]


def test_a_chain_does_not_join_its_ends(similarity):
    chain = [" ".join(WORDS[start : start + 8]) for start in range(30)]
    assert similarity.matcher.predict(list(zip(chain, chain[1:], strict=False))).min() > 3.5  # noqa: RUF007
    clusters = similarity.matcher.dedupe(chain, threshold=3.5)
    assert len(set(clusters)) < 15
    assert all(j - i < 8 for i, j in combinations(range(30), 2) if clusters[i] == clusters[j])


def test_large_clusters_form_from_few_links_and_one_wrong_link_does_not_join_them():
    truth, asked = np.repeat([0, 1], 200), []

    def score(a, b):
        asked.extend(zip(a, b, strict=True))
        return (truth[a] == truth[b]) + 2.0 * ((a == 199) & (b == 200))

    rows = np.arange(400)
    candidates = np.vstack([np.column_stack([rows[:-gap], rows[gap:]]) for gap in (1, 2, 3)])
    clusters = cluster(400, candidates, score, 0.5)
    assert len(set(clusters[:199])) == len(set(clusters[201:])) == 1
    assert clusters[0] != clusters[-1]
    assert len(set(asked)) == len(asked) < 6000  # of 79,800


def test_a_precision_gives_the_threshold_that_reached_it_on_dev(ranking, similarity, capsys):
    scores = ranking.matcher.predict([row[:2] for row in ranking.dev])
    relevant = np.array([row[2] for row in ranking.dev])
    curve = ranking.matcher.metrics["precision_curve"]
    for point in curve:
        accepted = relevant[scores >= point["threshold"]]
        assert (accepted.mean(), accepted.sum() / 20) == pytest.approx(
            (point["precision"], point["recall"])
        )
        assert point["pairs"] == len(accepted)
    texts = [text for row in ranking.dev[:30] for text in row[:2]]
    lenient, strict = (
        ranking.matcher.dedupe(texts, precision=p) for p in (0.5, curve[-1]["precision"])
    )
    messages = capsys.readouterr().err
    assert f"rests on the {curve[-1]['pairs']} pair" in messages
    assert "the true precision may be as low as" in messages
    assert strict == ranking.matcher.dedupe(texts, curve[-1]["threshold"])
    assert max(lenient) < max(strict)
    with pytest.raises(InputError, match="labels of two classes"):
        similarity.matcher.dedupe(texts, precision=0.9)
    with pytest.raises(InputError, match="Give a share"):
        ranking.matcher.dedupe(texts, precision=95)


def test_many_near_copies_form_one_cluster_and_a_giant_is_announced(similarity, capsys):
    marks = ["".join(some) for some in product(".,!?;:", repeat=3)]
    copies = [f"the red dog throws a big ball in the park near the river{m}" for m in marks]
    clusters = similarity.matcher.dedupe([*copies, "someone eats green apple bread"], 2.5)
    assert clusters == [0] * 216 + [1]
    assert "giant cluster holds 216 of the 217" in capsys.readouterr().err
