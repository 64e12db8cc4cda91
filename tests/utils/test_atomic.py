import ctypes
import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from keras_mpcnn import InputError
from keras_mpcnn._utils import atomic
from tests.support import python


def save(target, text):
    with atomic.replacing(target) as draft:
        draft.mkdir()
        (draft / "weights").write_text(text)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def model(tmp_path):
    save(tmp_path / "model", "earlier")
    return tmp_path / "model"


@pytest.fixture
def windows(monkeypatch):
    """Make the calls fail that fail on Windows."""
    import fcntl

    import filelock  # noqa: F401  (it must see the true platform)

    def fsync(descriptor):
        if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")

    def rename(source, target):
        if Path(target).exists():
            raise FileExistsError(errno.EEXIST, "Cannot create a file when it already exists")
        os.replace(source, target)  # noqa: PTH105

    monkeypatch.setattr(atomic, "sys", type("sys", (), {"platform": "win32"}))
    monkeypatch.setattr(atomic, "_LINUX_MOUNTS", Path("/nowhere"))
    monkeypatch.delattr(ctypes, "CDLL")
    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(os, "rename", rename)


def test_files_and_folders_are_replaced_on_windows(windows, model, tmp_path):
    for content in (b"first", b"second"):
        atomic.check_writable(tmp_path / "scores.csv")
        atomic.write(tmp_path / "scores.csv", content)
    atomic.check_writable(model)
    save(model, "later")
    assert (model / "weights").read_text() == "later"
    assert (tmp_path / "scores.csv").read_bytes() == b"second"
    assert names(tmp_path) == ["model", "scores.csv"]


def killed_while_saving(model, when):
    script = f"""
import os, sys
from pathlib import Path
from keras_mpcnn._utils import atomic

atomic._exchange, rename, renames = lambda *_: False, os.rename, []
def step(name):
    if name == {when!r}:
        os.kill(os.getpid(), 9)
os.rename = lambda *paths: (rename(*paths), renames.append(1), step(f"rename {{len(renames)}}"))
with atomic.replacing(Path(sys.argv[1])) as draft:
    draft.mkdir()
    step("writing")
    (draft / "weights").write_text("later")
"""
    assert python("-c", script, model).returncode == -signal.SIGKILL
    assert list(model.parent.glob(".model.partial-*"))


@pytest.mark.parametrize(
    ("when", "left"), [("writing", "earlier"), ("rename 1", "later"), ("rename 2", "later")]
)
def test_the_next_write_clears_up_after_a_kill_and_a_whole_model_is_left(model, when, left):
    killed_while_saving(model, when)
    atomic.write(model.parent / "other.csv", b"")
    assert names(model.parent) == ["model", "other.csv"]
    assert (model / "weights").read_text() == left


def test_the_only_copies_are_kept_if_their_place_has_been_taken(model):
    killed_while_saving(model, "rename 1")
    model.write_text("something else")
    atomic.check_writable(model)
    kept = {path.read_text() for path in model.parent.rglob("weights")}
    assert kept == {"earlier", "later"}


def test_the_only_copies_outlast_a_swap_that_fails_both_ways(model, monkeypatch):
    def rename(source, target):
        if Path(target) == model:
            raise OSError(errno.EIO, "Input/output error")
        os.replace(source, target)  # noqa: PTH105

    with monkeypatch.context() as broken:
        broken.setattr(atomic, "_exchange", lambda *_: False)
        broken.setattr(os, "rename", rename)
        with pytest.raises(InputError, match="Input/output error"):
            save(model, "later")
    atomic.check_writable(model)
    assert (model / "weights").read_text() == "later"


def test_a_live_writers_draft_and_other_programs_folders_are_left_alone(tmp_path):
    (tmp_path / ".film.partial-1").mkdir()
    script = "import sys, pathlib; from keras_mpcnn._utils import atomic; "
    script += "atomic.write(pathlib.Path(sys.argv[1]), b'quick')"
    with atomic.replacing(tmp_path / "scores.csv") as draft:
        draft.write_text("slow")
        assert python("-c", script, tmp_path / "scores.csv").returncode == 0
        atomic.check_writable(tmp_path / "scores.csv")
    assert (tmp_path / "scores.csv").read_text() == "slow"
    assert names(tmp_path) == [".film.partial-1", "scores.csv"]


def test_checking_moves_nothing(model):
    for target in (model, model / "weights"):
        atomic.check_writable(target)
    assert (names(model.parent), (model / "weights").read_text()) == (["model"], "earlier")


def test_a_target_that_may_not_be_renamed_is_found_early(model, monkeypatch):
    def rename(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "rename", rename)
    with pytest.raises(InputError, match=r"could not be written \(Operation not permitted\)"):
        atomic.check_writable(model)


def test_mount_points_are_found_early(tmp_path):
    isolated = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    (tmp_path / "my volume").mkdir()
    (tmp_path / "scores.csv").touch()
    script = """
import subprocess
from pathlib import Path
from keras_mpcnn._utils import atomic

for name in ("my volume", "scores.csv"):
    subprocess.run(["mount", "--bind", name, name], check=True)
    try:
        atomic.check_writable(Path(name))
    except ValueError as error:
        print(error)
atomic.check_writable(Path("my volume/out"))
"""
    command = [*isolated, sys.executable, "-c", script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.count("this is a mount point") == 2
    assert "such as my volume/out" in result.stdout
