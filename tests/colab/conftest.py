import shutil

import pytest

from tests.support import ROOT, python


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from a copy, since two builds in one folder would disturb each other."""
    source = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "keras_mpcnn", source / "keras_mpcnn")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    result = python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", source, source)
    assert result.returncode == 0, result.stderr
    return next(source.glob("*.whl"))
