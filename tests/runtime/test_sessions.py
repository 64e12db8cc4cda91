import os

import onnxruntime
import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn._utils import threads
from keras_mpcnn.runtime.onnx_engine import open_session
from tests.support import WORDS


@pytest.fixture(autouse=True)
def a_large_machine(monkeypatch):
    monkeypatch.delenv("ORT_INTRA_OP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {4, 5, 6}, raising=False)
    monkeypatch.setattr(threads, "cpu_quota", lambda: None)


@pytest.mark.parametrize(("quota", "expected"), [(None, 3), (2, 2), (8, 3)])
def test_a_process_that_may_use_few_cores_gets_as_few_threads(
    similarity, monkeypatch, quota, expected
):
    monkeypatch.setattr(threads, "cpu_quota", lambda: quota)
    session = open_session(similarity.folder / "model.onnx")
    assert session.get_session_options().intra_op_num_threads == expected


def test_load_and_the_commands_take_threads(accurate, mpcnn, monkeypatch):
    counts, real = set(), onnxruntime.InferenceSession

    def recording(content, options, **more):
        counts.add(options.intra_op_num_threads)
        return real(content, options, **more)

    monkeypatch.setattr(onnxruntime, "InferenceSession", recording)
    monkeypatch.setenv("ORT_INTRA_OP_NUM_THREADS", "7")
    for job in (
        lambda: Matcher.load(accurate.folder, threads=2).search("a dog", WORDS),
        lambda: [*Matcher.load(accurate.folder, threads=2).predict_stream([("a", "b")])],
        lambda: mpcnn("predict", accurate.folder, "a", "b", "--threads", 2),
    ):
        counts.clear()
        job()
        assert counts == {2}
    Matcher.load(accurate.folder).predict([("a", "b")])
    assert counts == {2, 7}


def test_one_thread_starts_no_others(similarity, monkeypatch):
    monkeypatch.setattr(threads, "ThreadPoolExecutor", None)
    assert len(Matcher.load(similarity.folder, threads=1).search(WORDS * 9, WORDS * 50)[0]) == 10


@pytest.mark.parametrize("count", [0, -1, 1.5, "2"])
def test_a_wrong_number_of_threads_is_refused(similarity, count):
    with pytest.raises(InputError, match="whole number from 1"):
        Matcher.load(similarity.folder, threads=count)
