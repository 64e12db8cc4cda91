"""What `main` makes of trouble that arises while libraries are being imported."""

import pytest

from tests.support import ROOT, python

MODEL = ROOT / "tests/formats/model-1"


def run(module, on_import, *arguments):
    """Run the command line, with the statement `on_import` in place of importing `module`."""
    script = f"""
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)

def as_a_compiled_library():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        pass
    raise ImportError("initialization failed")

class Finder:
    def find_spec(name, *_):
        if name == {module!r}:
            {on_import}

sys.meta_path.insert(0, Finder)
runpy.run_module("keras_mpcnn", run_name="__main__")
"""
    return python("-c", script, *arguments)


@pytest.mark.parametrize("how", ["signal.raise_signal(signal.SIGINT)", "as_a_compiled_library()"])
def test_ctrl_c_while_importing(how):
    result = run("keras_mpcnn.cli.scoring", how, "--version")
    assert (result.returncode, result.stderr) == (130, "\nInterrupted.\n")


def test_a_command_that_needs_tensorflow_says_how_to_get_it(tmp_path):
    missing = "raise ModuleNotFoundError(name=name)"
    result = run("keras", missing, "export", MODEL, "--out", tmp_path / "model.onnx")
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "with TensorFlow, run `pip install .`" in result.stderr
