"""What training says and sets on machines with a GPU, which these tests simulate."""

import keras
import pytest
import tensorflow as tf

from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.presets import configure
from keras_mpcnn.training.devices import set_up_device
from keras_mpcnn.training.trainer import build_trainer
from tests.support import SMALL, graded_pairs


@pytest.mark.parametrize(
    ("preset", "options", "is_deterministic"),
    [("default", {}, True), ("default", {"xla": True}, False), ("mpcnn", {}, False)],
)
def test_a_gpu_is_named_and_is_deterministic_only_without_xla(
    preset, options, is_deterministic, monkeypatch, capsys
):
    enabled, experimental = [], tf.config.experimental
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: ["GPU:0"])
    monkeypatch.setattr(experimental, "get_device_details", lambda _: {"device_name": "Tesla T4"})
    monkeypatch.setattr(experimental, "enable_op_determinism", lambda: enabled.append(True))
    set_up_device(configure(preset, options))
    assert bool(enabled) == is_deterministic
    assert "Training on the GPU: Tesla T4" in capsys.readouterr().err


def test_a_gpu_that_tensorflow_cannot_use_is_reported(tmp_path, monkeypatch, capsys):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho NVIDIA L4\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: [])
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda _: [])
    for visible, is_reported in (("0", True), ("", False)):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        set_up_device(configure("default", {}))
        messages = capsys.readouterr().err
        assert "Training on the CPU" in messages
        assert ("a GPU (NVIDIA L4) that TensorFlow can't use" in messages) == is_reported


def test_xla_stays_on_where_keras_would_drop_it(vectors, monkeypatch):
    monkeypatch.setattr(keras.src.trainers.trainer, "model_supports_jit", lambda _: False)
    settings = Settings("smcnn", str(vectors), SMALL | {"xla": True})
    trainer = build_trainer(prepare(read_sources(graded_pairs(40)), settings))
    compiled, function = [], tf.function
    monkeypatch.setattr(
        tf, "function", lambda *a, **k: compiled.append(k.get("jit_compile")) or function(*a, **k)
    )
    trainer.make_train_function()
    assert True in compiled
