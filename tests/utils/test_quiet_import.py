"""TensorFlow's start-up lines do not reach the user, whichever of our paths imports it."""

import os

import pytest

from tests.support import ROOT, python

MODEL, INPUTS = ROOT / "tests/formats/model-1", ROOT / "tests/formats/inputs"
DATA = [INPUTS / "pairs.csv", "--vectors", INPUTS / "vectors.txt", "--out", "out"]

# Stands in for Keras and TensorFlow, which take seconds to import.
NOISY_LIBRARY = """
import os

os.write(2, b"WARNING: All log messages before absl::InitializeLog() is called are written\\n")
os.write(2, b"I0000 00:00:1.2 3 port.cc:153] oneDNN custom operations are on. You may see\\n")
os.write(2, b"a real warning\\n")
raise SystemExit
"""


def environment(**variables):
    return {n: v for n, v in os.environ.items() if n != "TF_CPP_MIN_LOG_LEVEL"} | variables


@pytest.fixture
def stderr_of(tmp_path):
    for name in ("keras", "tensorflow"):
        (tmp_path / f"{name}.py").write_text(NOISY_LIBRARY)
    path = os.pathsep.join([str(tmp_path), str(ROOT)])

    def run(*arguments, **variables):
        variables = environment(PYTHONPATH=path, **variables)
        return python(*arguments, cwd=tmp_path, env=variables).stderr

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        ["train", *DATA],
        ["train", *DATA, "--tensorboard", "logs"],
        ["tune", *DATA],
        ["export", MODEL, "--out", "model.onnx"],
        ["explain", MODEL, "a dog", "a cat", "--out", "why.html"],
    ],
    ids=lambda command: command[0],
)
def test_a_command_drops_only_the_noise(stderr_of, command):
    printed = stderr_of("-m", "keras_mpcnn", *command)
    assert "a real warning" in printed
    assert not [word for word in ("oneDNN", "absl") if word in printed]


def test_the_user_can_ask_for_it(stderr_of):
    script = "from keras_mpcnn import build_model"
    assert stderr_of("-c", script) == "a real warning\n"
    assert "oneDNN" in stderr_of("-c", script, TF_CPP_MIN_LOG_LEVEL="0")


@pytest.mark.slow
@pytest.mark.processes
def test_tensorflow_itself_is_silent_and_still_uses_onednn():
    script = """
from keras_mpcnn import build_model
import tensorflow as tf
from tensorflow.python.util._pywrap_util_port import IsMklEnabled

print(int(tf.matmul([[2.0]], [[3.0]])[0, 0]), IsMklEnabled())
"""
    result = python("-c", script, env=environment(TF_ENABLE_ONEDNN_OPTS="1"))
    assert (result.stdout, result.stderr) == ("6 True\n", "")
