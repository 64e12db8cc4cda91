"""Kills, full disks and damage: each gets a plain message, and no work is lost."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn._utils import atomic
from keras_mpcnn.prepare.checkpoint_lock import exclusive_checkpoint
from keras_mpcnn.store import folder
from keras_mpcnn.store.files import CARD, FILES
from tests.support import SMALL, graded_pairs, python, settings, stopped, write_csv

pytestmark = pytest.mark.slow

PAIRS = [row[:2] for row in graded_pairs(20, 2)]


def contents(model):
    return {path.name: path.read_bytes() for path in model.iterdir()}


@pytest.fixture
def model(similarity, tmp_path):
    return shutil.copytree(similarity.folder, tmp_path / "model")


@pytest.mark.processes
def test_a_run_that_is_stopped_twice_resumes_to_the_same_result(mpcnn, vectors, model, tmp_path):
    earlier, data = contents(model), write_csv(tmp_path / "pairs.csv", graded_pairs(3000))
    options = SMALL | {"epochs": 12, "dropout": 0.3, "averaging": 0.9, "plateau_patience": 1}
    train = [
        "train",
        data,
        "--out",
        model,
        "--preset",
        "smcnn-comp",
        "--vectors",
        vectors,
        *settings(options),
    ]

    assert stopped(train, "Epoch 2: loss", signal.SIGKILL)[1] == -signal.SIGKILL
    messages, code = stopped([*train, "--resume"], ": loss", signal.SIGINT)
    assert code == 130
    assert "--resume" in messages
    assert "Traceback" not in messages
    assert contents(model) == earlier

    refused = mpcnn(*train, "--resume", "--seed", 5)
    assert (refused.code, "differs from the interrupted one in: seed" in refused.err) == (2, True)
    refused = mpcnn(
        *train, "--resume", "--dev", write_csv(tmp_path / "dev.csv", graded_pairs(30, 1))
    )
    assert (refused.code, "the dev data" in refused.err) == (2, True)

    resumed = mpcnn(*train, "--resume", "--json").json
    assert 3 <= resumed["resumed_from_epoch"] < 12
    unbroken = Matcher("smcnn-comp", vectors, **options).fit(data)
    for key in ("loss", "dev", "learning_rate"):
        assert [e[key] for e in resumed["history"]] == [e[key] for e in unbroken.metrics["history"]]
    np.testing.assert_allclose(
        Matcher.load(model).predict(PAIRS), unbroken.predict(PAIRS), atol=1e-4
    )
    assert not list(tmp_path.glob("*model.*"))


def test_a_kill_while_saving_leaves_one_whole_model_or_the_other(similarity, ranking, model):
    script = (
        "import sys; from keras_mpcnn import Matcher\n"
        "matchers = [Matcher.load(path) for path in sys.argv[2:]]; print(flush=True)\n"
        "for matcher in matchers * 1000: matcher.save(sys.argv[1])"
    )
    command = [sys.executable, "-c", script, model, ranking.folder, similarity.folder]
    for delay in (0.05, 0.11, 0.17, 0.23, 0.31):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            time.sleep(delay)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert contents(model) in (contents(similarity.folder), contents(ranking.folder))


def test_a_file_system_that_cannot_exchange_folders(ranking, model, monkeypatch):
    monkeypatch.setattr(atomic, "_RENAME_EXCHANGE", 1 << 20)  # no kernel knows this flag
    Matcher.load(ranking.folder).save(model)
    assert contents(model) == contents(ranking.folder)
    assert list(model.parent.iterdir()) == [model]


def test_a_full_disk_leaves_the_earlier_model(ranking, model):
    earlier = contents(model)
    script = (
        "import sys; from keras_mpcnn import Matcher; Matcher.load(sys.argv[1]).save(sys.argv[2])"
    )
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))  # noqa: E731
    result = python("-c", script, ranking.folder, model, preexec_fn=limit)
    assert f"InputError: {model}: could not be written" in result.stderr
    assert contents(model) == earlier
    assert list(model.parent.iterdir()) == [model]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_under_standard_output(model):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        command = [sys.executable, "-m", "keras_mpcnn", "predict", model, "a", "b"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "No space left" in result.stderr


def test_a_bad_destination_is_found_before_the_data_is_read(mpcnn, model, tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    (other / "config.json").write_text("{}")
    (model / "notes.txt").write_text("mine")
    for out, message in [
        (other, "config.json is there"),
        (model, "notes.txt is there"),
        (model / "notes.txt", "notes.txt is there"),
        (model / "notes.txt" / "model", "could not be written"),
    ]:
        result = mpcnn("train", "nowhere.csv", "--out", out)
        assert (result.code, message in result.err) == (2, True)
    assert (model / "notes.txt").read_text() == "mine"


def test_a_file_in_the_checkpoints_place_is_kept(mpcnn, vectors, tmp_path):
    (tmp_path / "model.checkpoint").write_text("mine")
    data = write_csv(tmp_path / "pairs.csv", graded_pairs(40))
    result = mpcnn("train", data, "--out", tmp_path / "model", "--vectors", vectors)
    assert (result.code, "Move it away" in result.err) == (2, True)
    assert (tmp_path / "model.checkpoint").read_text() == "mine"


def test_an_offline_hub_is_a_plain_error(tmp_path):
    data = write_csv(tmp_path / "pairs.csv", graded_pairs(40))
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    result = python("-m", "keras_mpcnn", "train", data, "--out", tmp_path / "model", env=offline)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert "could not be downloaded" in result.stderr
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("name", [name for name in FILES if name != CARD])
@pytest.mark.parametrize("damage", ["missing", "cut off", "a list"])
def test_a_damaged_folder_names_its_file(model, name, damage):
    content = (model / name).read_bytes()
    (model / name).unlink()
    if damage != "missing":
        (model / name).write_bytes(content[: len(content) // 2] if damage == "cut off" else b"[]")
    with pytest.raises(InputError, match=name):
        Matcher.load(model)


def test_one_flipped_bit_is_noticed(mpcnn, model):
    content = bytearray((model / "model.onnx").read_bytes())
    content[-2000] ^= 1
    (model / "model.onnx").write_bytes(content)
    result = mpcnn("predict", model, "a", "b")
    assert (result.code, "checksum" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer"),
        ({"labels": [1, 2]}, "damaged"),
        ({"options": {"activation": "__import__('os').abort()"}}, "damaged"),
        ({"options": {"filters": 9}}, "damaged"),
    ],
)
def test_an_edited_configuration(mpcnn, model, tmp_path, change, message):
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | change))
    result = mpcnn("export", model, "--out", tmp_path / "model.onnx")
    assert (result.code, message in result.err) == (2, True)


@pytest.mark.parametrize("option", [{"sparkle": True}, {"attention": "sparkling"}])
def test_an_option_from_a_newer_release_asks_for_an_upgrade(model, option):
    config = json.loads((model / "config.json").read_text())
    config["options"] |= option
    config["sha256"]["config.json"] = folder._settings_checksum(config)
    (model / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match=r"(?s)newer release.*sparkl.*Upgrade"):
        Matcher.load(model)


def test_a_model_that_git_checked_out_with_crlf_opens(model, similarity):
    for path in [*model.glob("*.json"), model / CARD]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert Matcher.load(model).metrics == similarity.matcher.metrics


def test_two_trainings_do_not_share_a_checkpoint(mpcnn, tmp_path):
    with exclusive_checkpoint(tmp_path / "model.checkpoint", resume=False):
        result = mpcnn("train", "nowhere.csv", "--out", tmp_path / "model")
    assert (result.code, "another training" in result.err) == (2, True)
    assert not list(tmp_path.iterdir())


def test_loading_runs_no_code_from_the_folder(model):
    script = """
import sys
from keras_mpcnn import Matcher
def watch(event, arguments):
    if event in ("pickle.find_class", "compile") and sys.argv[1] in str(arguments):
        print(event)
    elif event == "pickle.find_class":
        print(arguments)
sys.addaudithook(watch)
print(len(Matcher.load(sys.argv[1]).predict([("a", "b")])))
"""
    (model / "keras_mpcnn.py").write_text("print('ran')")
    assert python("-c", script, model).stdout == "1\n"
