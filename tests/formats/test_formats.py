"""Folders that earlier versions wrote. They are never written again: a failure here is a break."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.folder import FORMAT_VERSION
from keras_mpcnn.models import named_weights
from keras_mpcnn.runtime import index
from keras_mpcnn.tuning import workspace

HERE = Path(__file__).parent
TINY = ["--vectors", "vectors.txt", "--epochs", 1, "--set", "filters=4", "--json"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_opens_whole_with_the_same_scores(version):
    """The model has a layer of every kind that has weights."""
    expected = json.loads((HERE / f"scores-{version}.json").read_bytes())
    matcher = Matcher.load(HERE / f"model-{version}")
    assert matcher.predict_labels(expected["pairs"]) == expected["labels"]
    np.testing.assert_allclose(matcher.predict(expected["pairs"]), expected["scores"], atol=1e-5)

    assert sorted(named_weights(matcher.model)) == expected["weights"]
    np.testing.assert_allclose(matcher.predict(expected["pairs"]), expected["scores"], atol=1e-4)
    assert matcher.evaluate(expected["dev"])["metrics"] == pytest.approx(matcher.metrics["dev"])


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Copy something saved to a new current folder, beside the files that it was made from."""
    shutil.copytree(HERE / "inputs", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda name: (shutil.copytree if (HERE / name).is_dir() else shutil.copy)(
        HERE / name, name
    )


@pytest.mark.parametrize("version", range(1, workspace.FORMAT_VERSION + 1))
def test_a_search_goes_on_with_its_trials(version, copy, mpcnn):
    out = copy(f"search-{version}")
    untuned = json.loads(Path(out, "search.json").read_bytes())["untuned"]
    options = ["--preset", "smcnn-comp", "--space", "space.toml", "--trials", 3, *TINY]
    result = mpcnn("tune", "pairs.csv", "--out", out, *options)
    assert re.findall(r"Trial (\d):", result.err) == ["3"]
    assert result.json["trials"][0]["score"] == untuned["dev_sum"]
    assert len(result.json["trials"]) == 3


@pytest.mark.parametrize("version", range(1, workspace.FORMAT_VERSION + 1))
def test_a_study_has_all_its_runs(version, copy, mpcnn):
    out = copy(f"study-{version}")
    saved = json.loads(Path(out, "study.json").read_bytes())["variants"]
    result = mpcnn("study", "study.toml", "--out", out, *TINY)
    assert "0 of 4 runs" in result.err
    for before, after in zip(saved, result.json["variants"], strict=True):
        assert after["metrics"]["pearson"]["values"] == before["metrics"]["pearson"]["values"]


@pytest.mark.parametrize("version", range(1, index.FORMAT_VERSION + 1))
def test_an_index_is_used_as_it_is(version, copy, mpcnn):
    options = ["--corpus", "corpus.txt", "--index", copy(f"index-{version}"), "--json"]
    result = mpcnn("search", HERE / "model-1", "a dog", *options)
    assert (len(result.json[0]), "anew" in result.err) == (3, False)
