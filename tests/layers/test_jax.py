import os

import numpy as np
import pytest

from tests.support import python

SCRIPT = """
import sys, keras, numpy as np
from keras_mpcnn import build_model
from keras_mpcnn.presets import configure

draw = np.random.default_rng(0)
ids = [draw.integers(1, 20, (8, n)) * (range(n) < draw.integers(0, n, (8, 1))) for n in (7, 12)]
small = {"filters": 4, "hidden_units": 8, "dropout": 0, "feature_dropout": 0, "widths": (1, 2)}
for preset, options in [
    ("default", {"symmetric": True, "vertical_widths": "all"}),
    ("lite-plus", {"attention": "abcnn", "batch_renorm": True}),
    ("mpcnn", {"per_dim_filters": 2}),
]:
    model = build_model(configure(preset, small | options).model, draw.normal(size=(20, 6)), 3)
    if preset == "default":
        pieces = [f"{'##' * (i % 2)}ab{i}"[: 3 + i % 3] for i in range(20)]
        model.get_layer("spelling").adapt(pieces)
    for weight in model.trainable_weights:
        weight.assign(draw.normal(0, 0.2, weight.shape))
    model.compile(keras.optimizers.SGD(0.1), "sparse_categorical_crossentropy")
    model.train_on_batch(ids, np.arange(8) % 3)
    print(*model.predict_on_batch(ids).ravel())
"""


@pytest.mark.slow
@pytest.mark.processes
def test_a_training_step_on_jax_gives_what_it_gives_on_tensorflow(capsys):
    result = python("-c", SCRIPT, env=os.environ | {"KERAS_BACKEND": "jax"})
    assert result.returncode == 0, result.stderr
    exec(SCRIPT, {})
    on_jax = np.array(result.stdout.split(), float)
    here = np.array(capsys.readouterr().out.split(), float)
    assert len(on_jax) == 3 * 8 * 3
    np.testing.assert_allclose(on_jax, here, atol=1e-4)
