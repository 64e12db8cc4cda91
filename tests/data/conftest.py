import json
import logging
from pathlib import Path

import pytest

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MPCNN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("MPCNN_DATA", raising=False)


@pytest.fixture
def said(capsys):
    """A function that gives what the user has been told since it was last called."""
    level = log.level
    log.setLevel(logging.INFO)
    yield lambda: capsys.readouterr().err
    log.setLevel(level)


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def expected(samples):
    rows = map(json.loads, (samples / "expected.jsonl").read_text("utf-8").splitlines())
    return Pairs(*zip(*(row.values() for row in rows), strict=True))


@pytest.fixture
def saved(tmp_path):
    """A function that saves text or bytes, and gives the path."""

    def save(content, name="pairs.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
