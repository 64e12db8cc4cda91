import shutil

import pytest

from tests.support import ROOT, python


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A copy, since two builds in one folder would disturb each other."""
    folder = tmp_path_factory.mktemp("source") / "keras-mpcnn-main"
    shutil.copytree(ROOT / "keras_mpcnn", folder / "keras_mpcnn")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="session")
def wheel(clone, tmp_path_factory):
    folder = shutil.copytree(clone, tmp_path_factory.mktemp("wheel") / "source")
    result = python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, folder)
    assert result.returncode == 0, result.stderr
    return next(folder.glob("*.whl"))
