"""Folders that earlier versions wrote. They are never written again: a failure here is a break."""

import json
from pathlib import Path

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.folder import FORMAT_VERSION
from keras_mpcnn.models import named_weights

HERE = Path(__file__).parent


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_opens_whole_with_the_same_scores(version):
    """The model has a layer of every kind that has weights."""
    expected = json.loads((HERE / f"scores-{version}.json").read_bytes())
    matcher = Matcher.load(HERE / f"model-{version}")
    assert matcher.predict_labels(expected["pairs"]) == expected["labels"]
    np.testing.assert_allclose(matcher.predict(expected["pairs"]), expected["scores"], atol=1e-5)

    assert sorted(named_weights(matcher.model)) == expected["weights"]
    np.testing.assert_allclose(matcher.predict(expected["pairs"]), expected["scores"], atol=1e-4)
    assert matcher.evaluate(expected["dev"])["metrics"] == pytest.approx(matcher.metrics["dev"])
