import os

from keras_mpcnn.runtime.sessions import open_session


def test_a_process_that_may_use_few_cores_gets_as_few_threads(similarity, monkeypatch):
    monkeypatch.delenv("ORT_INTRA_OP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {4, 5, 6}, raising=False)
    session = open_session((similarity.folder / "model.onnx").read_bytes())
    assert session.get_session_options().intra_op_num_threads == 3
