import json
import sys
from pathlib import Path

import numpy as np
import pytest

from keras_mpcnn import Matcher
from tests.support import SMALL, graded_pairs, python, settings, write_csv

pytestmark = [pytest.mark.slow, pytest.mark.processes]


def test_two_devices_reach_what_one_does(vectors):
    result = python(
        "-m", "tests.training.train_for_comparison", vectors, cwd=Path(__file__).parents[2]
    )
    assert result.returncode == 0, result.stderr
    cases = json.loads(result.stdout)
    assert len(cases) == 2
    for on_one, on_two in cases:
        assert np.ptp(on_one) > 0.01
        np.testing.assert_allclose(on_two, on_one, atol=1e-3)


def test_two_workers_reach_what_one_does_and_only_the_chief_writes(
    vectors, tmp_path, loopback_only
):
    train, dev = graded_pairs(97), graded_pairs(20, 1)
    options = SMALL | {"epochs": 2, "learning_rate": 0.003}
    command = [
        sys.executable,
        "-m",
        "keras_mpcnn",
        "train",
        write_csv(tmp_path / "train.csv", train),
    ]
    command += ["--dev", write_csv(tmp_path / "dev.csv", dev), "--vectors", vectors]
    command += ["--preset", "smcnn-comp", *settings(options)]
    cluster = {"worker": ["127.0.0.1:23456", "127.0.0.1:23457"]}
    workers = [
        [
            "env",
            f"TF_CONFIG={json.dumps({'cluster': cluster, 'task': {'type': 'worker', 'index': i}})}",
            *command,
            "--out",
            tmp_path / f"worker{i}" / "model",
        ]
        for i in range(2)
    ]
    result = loopback_only(workers)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Training on 2 devices") == 2
    assert not list((tmp_path / "worker1").iterdir())

    pairs = [row[:2] for row in dev]
    alone = Matcher("smcnn-comp", vectors, **options).fit(train, dev).predict(pairs)
    np.testing.assert_allclose(
        Matcher.load(tmp_path / "worker0/model").predict(pairs), alone, atol=1e-3
    )
