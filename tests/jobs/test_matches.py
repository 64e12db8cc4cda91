import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.jobs.matches import splits_of_matches
from keras_mpcnn.jobs.sources import read_sources
from tests.support import SMALL, clustered_texts, settings, write_csv

CLUSTER_OF = clustered_texts()
TEXTS = list(CLUSTER_OF)
CHAINS = [(a, b) for a, b in zip(TEXTS, TEXTS[1:], strict=False) if CLUSTER_OF[a] == CLUSTER_OF[b]]  # noqa: RUF007


@pytest.mark.parametrize(
    ("rows", "header"),
    [(CHAINS, ["question1", "question2"]), (CLUSTER_OF.items(), ["text", "Cluster ID"])],
    ids=["pairs", "clusters"],
)
def test_negatives_come_from_other_clusters_of_the_same_split(rows, header, tmp_path):
    data = read_sources(write_csv(tmp_path / "matches.csv", rows, header)).train
    splits = splits_of_matches(data, None, None, 0.2)
    clusters = []
    for pairs in (splits.train, splits.dev):
        rows = list(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True))
        assert all((CLUSTER_OF[a] == CLUSTER_OF[b]) == label for a, b, label in rows)
        assert 0.3 < np.mean(pairs.labels) < 0.45
        clusters.append({CLUSTER_OF[text] for text in [*pairs.text_a, *pairs.text_b]})
    assert (len(clusters[0]), len(clusters[1]), len(clusters[0] | clusters[1])) == (48, 12, 60)

    def shared_words(pairs):
        return np.mean([len({*a.split()} & {*b.split()}) for a, b in pairs])

    train = splits.train
    negatives = [
        row[:2] for row in zip(train.text_a, train.text_b, train.labels, strict=True) if not row[2]
    ]
    by_chance = shared_words(zip(TEXTS, TEXTS[100:], strict=False))
    assert shared_words(negatives) > 1.5 * by_chance


@pytest.mark.slow
def test_training_on_clusters_under_any_name(mpcnn, vectors, tmp_path):
    rows = [(text, cluster[1:]) for text, cluster in CLUSTER_OF.items()] + [("all alone", 999)]
    data = write_csv(tmp_path / "tickets.csv", rows, ["ticket", "incident"])
    assert "--group" in mpcnn("train", data, "--out", tmp_path / "model").err
    options = ["--group", "incident", "--vectors", vectors, "--json"]
    checked = mpcnn("data", "check", data, *options).json
    assert (checked["rows"], checked["columns"]["group"]) == (len(rows), "incident")

    options += ["--epochs", 3, *settings(SMALL | {"learning_rate": 0.01})]
    result = mpcnn("train", data, "--out", tmp_path / "model", *options)
    assert "taken to match" in result.err
    assert result.json["task"] == "classification"
    assert result.json["dev"]["accuracy"] > 0.85


@pytest.mark.parametrize("rows", [CHAINS[:9], [("a", str(number)) for number in range(50)]])
def test_too_few_clusters(rows, vectors):
    with pytest.raises(InputError, match="it takes 4"):
        Matcher(vectors=vectors).fit(rows)
