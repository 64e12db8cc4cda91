"""Processes that import the package, and then fork as gunicorn and multiprocessing do."""

import os

import pytest

from tests.support import ROOT, python

PROGRAM = ROOT / "tests/runtime/forking.py"
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in ("ORT_DISABLE_TELEMETRY", "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS"):
        monkeypatch.delenv(name, raising=False)


def test_scoring_writes_no_device_id(tmp_path):
    home = os.environ | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    result = python(
        "-m", "keras_mpcnn", "predict", ROOT / "tests/formats/model-1", "a", "b", env=home
    )
    assert (result.returncode, [*tmp_path.iterdir()]) == (0, [])


def test_the_users_choice_of_telemetry_stands():
    script = "import os, keras_mpcnn; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    result = python("-c", script, env=os.environ | {"ORT_DISABLE_TELEMETRY": "true"})
    assert result.stdout == "true\n"


@needs_fork
@pytest.mark.slow
@pytest.mark.processes
def test_a_child_serves_a_preloaded_model_and_exits(accurate):
    result = python(PROGRAM, "loaded", ROOT / "tests/formats/model-3", accurate.folder)
    assert result.returncode == 0, result.stderr


@needs_fork
@pytest.mark.slow
@pytest.mark.processes
def test_a_matcher_that_was_just_fitted_or_edited_scores_in_a_forked_pool():
    result = python(PROGRAM, "fitted", ROOT / "tests/formats/inputs/pairs.csv")
    assert result.returncode == 0, result.stderr
