"""`make test-colab` runs these, among Colab's versions. Each notebook starts in an empty folder."""

import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.support import ROOT, graded_pairs, write_csv

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
KEPT = ("keras", "numpy", "protobuf", "tensorflow", "tensorflow-text")
CURRENT, OLDER = Path(sys.prefix), ROOT / ".venv-colab-older"


def pinned(requirements):
    pins = dict(
        re.findall(r"(?m)^(\S+)==(\S+)$", (ROOT / "tests/colab" / requirements).read_text())
    )
    return {name: pins[name] for name in KEPT}


def installed(environment, names=KEPT):
    found = distributions(path=[str(path) for path in environment.glob("lib/*/site-packages")])
    return {package.name: package.version for package in found if package.name in names}


def cell(notebook, tag):
    (found,) = (cell for cell in notebook.cells if tag in cell.metadata.get("tags", ()))
    return found


def install_cell_alone(source=""):
    install = cell(nbformat.read(NOTEBOOKS[0], as_version=4), "install")
    install.source = install.source.replace('SOURCE = ""', f'SOURCE = "{source}"')
    return nbformat.v4.new_notebook(cells=[install])


@pytest.fixture
def folder(tmp_path):
    """The notebook's working folder, as Colab's /content."""
    (tmp_path / "content").mkdir()
    return tmp_path / "content"


@pytest.fixture
def at_a_small_size(tmp_path):
    def read(path):
        notebook = nbformat.read(path, as_version=4)
        data = str(write_csv(tmp_path / "pairs.csv", graded_pairs(200)))
        small = {"DATA": data, "EPOCHS": 1, "TRIALS": 2, "PUBLISHED_VECTORS": "random"}
        cell(notebook, "parameters").source += "".join(f"\n{k} = {v!r}" for k, v in small.items())
        return notebook

    return read


@pytest.fixture
def run(folder, tmp_path, monkeypatch):
    def execute(notebook, environment):
        kernel = tmp_path / "kernels/colab/kernel.json"
        kernel.parent.mkdir(parents=True, exist_ok=True)
        launch = [f"{environment}/bin/python", "-m", "ipykernel", "-f", "{connection_file}"]
        # Colab's own modules import requests, and so chardet, before the first cell.
        kernel.write_text(
            json.dumps({"argv": [*launch, "--IPKernelApp.exec_lines=import chardet"]})
        )
        monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
        monkeypatch.setenv("PATH", f"{environment}/bin", prepend=":")
        monkeypatch.delenv("PYTHONPATH", raising=False)
        resources = {"metadata": {"path": folder}}
        NotebookClient(notebook, timeout=600, kernel_name="colab", resources=resources).execute()

    return execute


def test_an_older_runtime_from_nothing_to_an_export(run, folder, at_a_small_size, clone, tmp_path):
    """One test, because each step needs the environment as the last one left it."""

    def refusal(source):
        with pytest.raises(CellExecutionError) as caught:
            run(install_cell_alone(source), OLDER)
        assert caught.value.ename == "UsageError"
        return caught.value.evalue

    assert "Set SOURCE to its git URL, or upload" in refusal("")
    assert "pip could not install" in refusal((tmp_path / "mistyped.git").as_uri())

    shutil.make_archive(folder / clone.name, "zip", clone.parent)
    run(at_a_small_size(ROOT / "notebooks/4-export-and-deploy.ipynb"), OLDER)
    assert (folder / "mpcnn-work/matcher.onnx").exists()
    assert installed(OLDER) == pinned("requirements-older.txt")

    repository = shutil.copytree(clone, tmp_path / "repository")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    pip = [OLDER / "bin/python", "-m", "pip", "--quiet"]
    for command in (
        [*git, "init", "--quiet"],
        [*git, "add", "."],
        [*git, "commit", "--quiet", "--message", "All"],
        [*pip, "uninstall", "--yes", "keras-mpcnn"],
        [*pip, "install", "--no-deps", "--no-compile", "keras==3.10.0"],
    ):
        subprocess.run(command, cwd=repository, check=True)
    assert "Restart session" in refusal(repository.as_uri())
    assert installed(OLDER)["keras"] != "3.10.0"
    (origin,) = OLDER.glob("lib/*/site-packages/keras_mpcnn-*/direct_url.json")
    assert json.loads(origin.read_bytes())["vcs_info"]["vcs"] == "git"


def test_our_install_kept_colabs_versions():
    assert sys.version_info[:2] == (3, 13)
    assert installed(CURRENT, ["keras-mpcnn"])
    assert installed(CURRENT) == pinned("requirements.txt")


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_at_a_small_size(path, run, folder, at_a_small_size, wheel):
    notebook = at_a_small_size(path)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert cell(notebook, "install").source == install_cell_alone().cells[0].source

    shutil.copy(wheel, folder)
    run(notebook, CURRENT)
    assert wheel.name in str(cell(notebook, "install").outputs)
    assert any((folder / "mpcnn-work").iterdir())
    assert installed(CURRENT) == pinned("requirements.txt")
