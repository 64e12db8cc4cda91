import csv

import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher, read_pairs
from keras_mpcnn.jobs.suggestion import _varied
from tests.support import graded_pairs, write_csv

LEFT, RIGHT, _ = map(list, zip(*graded_pairs(150, 6), strict=True))


def keys(pairs):
    return {frozenset((pair["text_a"], pair["text_b"])) for pair in pairs}


def test_a_filled_in_file_trains_and_is_never_suggested_again(mpcnn, ranking, tmp_path):
    texts = [[f"-{text}"] for text in LEFT * 2]  # a CSV file escapes these
    command = ["suggest", ranking.folder, write_csv(tmp_path / "texts.csv", texts, ["body"])]
    command += ["--count", 20, "--json", "--out"]
    first = mpcnn(*command, tmp_path / "first.csv").json
    assert [len(key) for key in keys(first)] == [2] * 20
    header, *rows = csv.reader((tmp_path / "first.csv").read_text("utf-8").splitlines())
    assert header == ["text_a", "text_b", "label", "left_body", "right_body"]
    assert {row[2] for row in rows} == {""}

    done = write_csv(
        tmp_path / "done.csv", [(b, a, i % 2, b, a) for i, (a, b, *_) in enumerate(rows)], header
    )
    assert read_pairs(done).labels == [0, 1] * 10
    second = mpcnn(*command, tmp_path / "second.csv", "--exclude", done).json
    assert len(keys(first) | keys(second)) == 40
    assert "also an input" in mpcnn(*command, done, "--exclude", done).err


def test_pairs_across_two_tables_are_near_the_threshold(ranking):
    matcher = Matcher.load(ranking.folder)
    pairs = matcher.suggest(LEFT, RIGHT, count=10)
    assert all(pair["text_a"] in LEFT and pair["text_b"] in RIGHT for pair in pairs)
    rivals = np.sort([hit["score"] for hits in matcher.search(LEFT, RIGHT, 2) for hit in hits])
    chosen = matcher.predict([(pair["text_a"], pair["text_b"]) for pair in pairs])
    distances = np.abs(np.searchsorted(rivals, chosen) - np.sum(rivals < matcher.threshold))
    assert distances.max() < 0.2 * len(rivals)


def test_varied_pairs_cover_every_subject_before_one_repeats():
    subjects = np.repeat(np.arange(4), [30, 3, 1, 6])
    vectors = np.eye(4)[subjects] + np.random.default_rng(0).normal(0, 0.05, (40, 4))
    assert sorted(subjects[_varied(vectors, 4)]) == [0, 1, 2, 3]


def test_too_few_texts_give_what_there_is(similarity, capsys):
    assert len(similarity.matcher.suggest(["a dog", "A DOG", "a cat", ""], count=5)) == 1
    assert "Only 1 new" in capsys.readouterr().err
    assert similarity.matcher.suggest([]) == similarity.matcher.suggest(["a dog"], []) == []
    with pytest.raises(InputError, match="1 at least"):
        similarity.matcher.suggest(LEFT, count=0)


@pytest.mark.parametrize("right", [[], ["", " "], np.array([], str)])
def test_an_empty_right_side_gives_no_pairs(similarity, right):
    assert similarity.matcher.suggest(LEFT, right) == []
