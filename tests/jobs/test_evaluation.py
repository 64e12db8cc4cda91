from itertools import combinations

import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from tests.support import clustered_texts, graded_pairs, write_csv

ROWS = list(clustered_texts(20, 4).items())


def test_routing_is_measured_by_what_link_puts_first(mpcnn, similarity, tmp_path):
    tickets, examples = [*ROWS[::4], ("a dog", "new")], [r for i, r in enumerate(ROWS) if i % 4]
    files = [
        write_csv(tmp_path / name, rows, ["body", "desk"])
        for name, rows in (("tickets.csv", tickets), ("examples.csv", examples))
    ]
    command = ["evaluate", similarity.folder, files[0], "--examples", files[1], "--json"]
    assert "--label" in mpcnn(*command).err
    result = mpcnn(*command, "--label", "desk")
    links = similarity.matcher.link(*files, text="body", threshold=1)
    right = [link["row"]["desk"] == row[1] for link, row in zip(links, tickets, strict=True)]
    assert result.json["metrics"] == {"top_1": np.mean(right)}
    assert 0.5 < result.json["baseline"]["top_1"] < 1
    assert "1 texts have a label that no example has" in result.err
    assert similarity.matcher.evaluate(tickets, examples=examples) == result.json


def test_clusters_are_measured_by_the_pairs_that_dedupe_joins(mpcnn, ranking, tmp_path):
    data = write_csv(tmp_path / "tickets.csv", ROWS, ["text", "cluster"])
    metrics = mpcnn("evaluate", ranking.folder, data, "--json").json["metrics"]
    found, true = (
        {(i, j) for i, j in combinations(range(len(ROWS)), 2) if ids[i] == ids[j]}
        for ids in (Matcher.load(ranking.folder).dedupe(data), [row[1] for row in ROWS])
    )
    right = len(found & true)
    assert right > 10
    assert [*metrics.values()] == pytest.approx(
        [2 * right / (len(found) + len(true)), right / len(found), right / len(true)]
    )


def test_a_difference_has_a_paired_interval(mpcnn, similarity, ranking, tmp_path):
    pairs, other = graded_pairs(80, 7), Matcher.load(similarity.folder)
    kernel = next(w for w in other.model.weights if w.path == "output/kernel")
    kernel.assign(kernel * 0.7)
    result = similarity.matcher.evaluate(pairs, against=other)
    for name, theirs in other.evaluate(pairs)["metrics"].items():
        assert result["difference"][name]["value"] == pytest.approx(
            result["metrics"][name] - theirs
        )
    paired, alone = result["difference"]["pearson"]["interval"], result["intervals"]["pearson"]
    assert 0 < np.ptp(paired) < np.ptp(alone) / 2

    data = write_csv(tmp_path / "test.csv", pairs)
    table = mpcnn("evaluate", similarity.folder, data, "--against", similarity.folder).out
    assert "+0.0000 to +0.0000" in table
    with pytest.raises(InputError, match="their metrics differ"):
        similarity.matcher.evaluate(pairs, against=ranking.folder)
