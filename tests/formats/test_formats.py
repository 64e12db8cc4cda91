"""Folders that earlier versions wrote. They are never written again: a failure here is a break."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings
from keras_mpcnn.prepare.fingerprint import differences, fingerprint
from keras_mpcnn.prepare.preparation import prepare
from keras_mpcnn.presets import configure
from keras_mpcnn.store.migrations.models import migrated_metrics
from keras_mpcnn.store.migrations.runs import options_added_since
from tests.support import graded_pairs, ranked_pairs

HERE = Path(__file__).parent
TINY = ["--vectors", "vectors.txt", "--epochs", 1, "--set", "filters=4", "--json"]


def each_version(kind):
    """Runs a test on every sample of a kind, so that a new format needs only its sample."""
    versions = sorted(path.name.removeprefix(f"{kind}-") for path in HERE.glob(f"{kind}-*"))
    assert "1" in versions
    return pytest.mark.parametrize("version", versions)


@each_version("model")
def test_a_model_opens_whole_with_the_same_scores(version):
    """The model has a layer of every kind that has weights."""
    expected = json.loads((HERE / f"scores-{version}.json").read_bytes())
    matcher = Matcher.load(HERE / f"model-{version}")
    assert matcher.predict_labels(expected["pairs"]) == expected["labels"]
    np.testing.assert_allclose(matcher.predict(expected["pairs"]), expected["scores"], atol=1e-5)

    assert sorted(weight.path for weight in matcher.model.weights) == expected["weights"]
    # Keras gives a pair with an empty text the lowest score, which format 1's own file did not.
    has_texts = [all(map(str.strip, pair)) or version != "1" for pair in expected["pairs"]]
    scores = np.multiply(expected["scores"], has_texts)
    np.testing.assert_allclose(matcher.predict(expected["pairs"]), scores, atol=1e-4)
    assert matcher.evaluate(expected["dev"])["metrics"] == pytest.approx(matcher.metrics["dev"])


def test_a_reranker_keeps_its_scores_and_its_windows():
    expected = json.loads((HERE / "ranks-3.json").read_bytes())
    matcher = Matcher.load(HERE / "reranker-3")
    for _ in ("with its file", "with Keras"):
        hits = matcher.rank(expected["query"], expected["candidates"])
        assert [[hit["corpus_id"], hit["span"]] for hit in hits] == expected["hits"]
        assert [hit["score"] for hit in hits] == pytest.approx(expected["scores"], abs=1e-4)
        assert matcher.model.weights


@pytest.mark.parametrize("name", ["model-1", "model-2", "ranker-2", "router-2"])
def test_a_stored_blend_stays_in_force(name, tmp_path):
    """searches.json has what the release 5b461b3 found with each, also after saving it anew."""
    expected = json.loads((HERE / "searches.json").read_bytes())
    Matcher.load(HERE / name).save(tmp_path / "again")
    for folder in (HERE / name, tmp_path / "again"):
        hits = Matcher.load(folder).search(expected["query"], expected["corpus"], top_k=None)
        scores = {hit["corpus_id"]: hit["score"] for hit in hits}
        assert [scores[row] for row in sorted(scores)] == pytest.approx(expected[name], abs=1e-4)


@pytest.mark.slow
def test_a_stored_blend_outlives_further_training(tmp_path):
    expected = json.loads((HERE / "searches.json").read_bytes())
    further = Matcher(epochs=1, folds=0, calibrate=False, learning_rate=1e-9)
    hits = further.fit(ranked_pairs(20), init=HERE / "ranker-2").search(
        expected["query"], expected["corpus"], top_k=None
    )
    scores = [hit["score"] for hit in sorted(hits, key=lambda hit: hit["corpus_id"])]
    assert scores == pytest.approx(expected["ranker-2"], abs=1e-3)


def test_the_format_that_models_are_saved_in_has_a_sample(similarity):
    version = json.loads((similarity.folder / "config.json").read_bytes())["format_version"]
    assert (HERE / f"model-{version}").is_dir()


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Copy something saved to a new current folder, beside the files that it was made from."""
    shutil.copytree(HERE / "inputs", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda name: (shutil.copytree if (HERE / name).is_dir() else shutil.copy)(
        HERE / name, name
    )


@pytest.mark.slow
@each_version("search")
def test_a_search_goes_on_with_its_trials(version, copy, mpcnn):
    out = copy(f"search-{version}")
    untuned = json.loads(Path(out, "search.json").read_bytes())["untuned"]
    options = ["--preset", "smcnn-comp", "--space", "space.toml", "--trials", 3, *TINY]
    result = mpcnn("tune", "pairs.csv", "--out", out, *options)
    assert re.findall(r"Trial (\d):", result.err) == ["3"]
    assert result.json["trials"][0]["score"] == untuned["dev_sum"]
    assert len(result.json["trials"]) == 3


@each_version("study")
def test_a_study_has_all_its_runs(version, copy, mpcnn):
    out = copy(f"study-{version}")
    saved = json.loads(Path(out, "study.json").read_bytes())["variants"]
    result = mpcnn("study", "study.toml", "--out", out, *TINY)
    assert "0 of 4 runs" in result.err
    for before, after in zip(saved, result.json["variants"], strict=True):
        assert after["metrics"]["pearson"]["values"] == before["metrics"]["pearson"]["values"]


@each_version("index")
def test_an_index_is_used_as_it_is(version, copy, mpcnn):
    options = ["--corpus", "corpus.txt", "--index", copy(f"index-{version}"), "--json"]
    result = mpcnn("search", HERE / "model-1", "a dog", *options)
    assert (len(result.json[0]), "anew" in result.err) == (3, False)


def test_the_index_of_an_accurate_model_is_used_as_it_is(copy, mpcnn):
    """The release 5b461b3 took its digest from a `repr`."""
    options = ["--corpus", "corpus.txt", "--index", copy("router-2.index"), "--json"]
    result = mpcnn("search", HERE / "router-2", "a dog", *options)
    assert (len(result.json[0]), "anew" in result.err) == (3, False)


def test_a_precision_curve_of_format_1_gets_its_numbers_of_pairs():
    curve = [{"precision": 12 / 20, "recall": 12 / 13}, {"precision": 1.0, "recall": 5 / 13}]
    migrated = migrated_metrics({"rows": {"dev": 40}, "precision_curve": curve})
    assert [point["pairs"] for point in migrated["precision_curve"]] == [20, 5]


def test_an_earlier_search_goes_on_though_its_transformers_tokens_have_changed(bert):
    prepared = prepare(
        read_sources(graded_pairs(40)), Settings("accurate", str(bert), {"strict_splits": False})
    )
    today = fingerprint(prepared)
    other_tokens = today | {"the vectors": "another digest"}
    earlier = {name: value for name, value in other_tokens.items() if name != "strict_splits"}
    assert differences(other_tokens, today, prepared) == ["the vectors"]
    assert differences(earlier, today, prepared) == []
    assert differences(earlier | {"the dev data": "other"}, today, prepared) == ["the dev data"]


@pytest.mark.parametrize(("preset", "averaging"), [("lite", 0), ("default", 0.99)])
def test_an_earlier_run_of_ranking_keeps_the_averaging_of_its_preset(preset, averaging):
    record = next(Path(HERE, "study-1", "runs").glob("*.json"))
    earlier = options_added_since(json.loads(record.read_bytes())["identity"], preset)
    assert configure(preset, earlier, "ranking").training.averaging == averaging
