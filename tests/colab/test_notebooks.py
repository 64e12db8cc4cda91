"""`make test-colab` runs these, among Colab's versions."""

import re
import sys
from importlib.metadata import version

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT, graded_pairs, write_csv

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PINS = dict(re.findall(r"(?m)^(\S+)==(\S+)$", (ROOT / "tests/colab/requirements.txt").read_text()))


def installed():
    return {name: version(name) for name in PINS}


def test_our_install_replaced_none_of_colabs_versions():
    assert sys.version_info[:2] == (3, 13)
    assert version("keras-mpcnn")
    assert installed() == PINS
    assert (len(PINS), len(NOTEBOOKS)) == (5, 4)


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_at_a_small_size(path, tmp_path, monkeypatch, wheel):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)
    (install,) = (cell for cell in code if "pip install" in cell.source)
    install.source, found = re.subn(r"(?m)^SOURCE = .*", f"SOURCE = {str(wheel)!r}", install.source)
    assert found == 1

    data = str(write_csv(tmp_path / "pairs.csv", graded_pairs(200)))
    small = {"DATA": data, "EPOCHS": 1, "TRIALS": 2, "PUBLISHED_VECTORS": "random"}
    (settings,) = (cell for cell in code if "parameters" in cell.metadata.get("tags", ()))
    settings.source += "".join(f"\n{name} = {value!r}" for name, value in small.items())

    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert "ERROR" not in str(install.outputs)
    assert any((tmp_path / "mpcnn-work").iterdir())
    assert installed() == PINS
