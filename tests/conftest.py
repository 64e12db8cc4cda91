import gc
import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

from keras_mpcnn import Matcher
from keras_mpcnn.cli import main
from keras_mpcnn.text.alphabet import current_alphabet
from keras_mpcnn.text.tokenizer import Tokenizer
from tests.support import PIECES, SMALL, class_pairs, graded_pairs, ranked_pairs, write_hub_model
from tests.tiny_bert import write_bert, write_cross_encoder

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


TRAINED = {"similarity", "ranking", "duplicates", "multiclass", "accurate", "reranker"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs a trained model is slow, since the first one to ask waits for that."""
    for item in items:
        parameters = getattr(getattr(item, "callspec", None), "params", {}).values()
        if TRAINED & {*item.fixturenames, *(p for p in parameters if isinstance(p, str))}:
            item.add_marker("slow")


def pytest_collection_finish():
    gc.freeze()  # or each collection would visit all that importing TensorFlow made


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def mpcnn(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        return Result(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def vectors(tmp_path_factory):
    return write_hub_model(tmp_path_factory.mktemp("vectors"))


@pytest.fixture(scope="session")
def tokenizer():
    return Tokenizer(
        current_alphabet(), list(dict.fromkeys(PIECES)), unknown_rows=64, max_tokens=24
    )


@dataclass
class Trained:
    matcher: Matcher
    folder: os.PathLike
    dev: list


def trained(tmp_path_factory, vectors, train, dev, preset="default"):
    matcher = Matcher(preset, vectors, epochs=4, learning_rate=0.01, **SMALL).fit(train, dev)
    folder = tmp_path_factory.mktemp("trained") / "model"
    matcher.save(folder)
    return Trained(matcher, folder, dev)


@pytest.fixture(scope="session")
def similarity(tmp_path_factory, vectors):
    return trained(tmp_path_factory, vectors, graded_pairs(400), graded_pairs(80, 1))


@pytest.fixture(scope="session")
def ranking(tmp_path_factory, vectors):
    return trained(tmp_path_factory, vectors, ranked_pairs(60), ranked_pairs(20, 1))


@pytest.fixture(scope="session")
def duplicates(tmp_path_factory, vectors):
    train, dev = (class_pairs(n, ["no", "yes"], seed) for seed, n in enumerate((400, 200)))
    return trained(tmp_path_factory, vectors, train, dev)


@pytest.fixture(scope="session")
def multiclass(tmp_path_factory, vectors):
    names = ["apart", "near", "same"]
    return trained(tmp_path_factory, vectors, class_pairs(400, names), class_pairs(80, names, 1))


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return write_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def accurate(tmp_path_factory, bert):
    """Two classes, on a tiny transformer."""
    train, dev = (class_pairs(n, ["no", "yes"], seed) for seed, n in enumerate((400, 200)))
    return trained(tmp_path_factory, bert, train, dev, "accurate")


@pytest.fixture(scope="session")
def cross_encoder(tmp_path_factory):
    return write_cross_encoder(tmp_path_factory.mktemp("cross"))


@pytest.fixture(scope="session")
def reranker(tmp_path_factory, cross_encoder):
    train, dev = ranked_pairs(60), ranked_pairs(40, 1)
    return trained(tmp_path_factory, cross_encoder, train, dev, "reranker")


@pytest.fixture
def loopback_only():
    """Run commands side by side in a new network namespace, since servers listen everywhere."""
    isolated = [
        "unshare",
        "--map-root-user",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "sh",
        "-ec",
    ]
    if not (shutil.which("unshare") and shutil.which("ip")):
        pytest.skip("needs unshare and ip")
    if subprocess.run([*isolated, "ip link set lo up"], capture_output=True).returncode:
        pytest.skip("network namespaces are not allowed here")

    def run(commands):
        script = ["ip link set lo up"]
        script += [f"{shlex.join(map(str, c))} & job{i}=$!" for i, c in enumerate(commands)]
        script += [f"wait $job{i}" for i in range(len(commands))]
        return subprocess.run(
            [*isolated, "\n".join(script)], capture_output=True, text=True, timeout=300
        )

    return run
