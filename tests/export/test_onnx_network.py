"""The hand-written graph of our main presets, against the Keras layers."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_mpcnn._utils.arrays import floats
from keras_mpcnn.export.onnx_file import build_onnx
from keras_mpcnn.export.onnx_network import fits_the_graph
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.store.folder import read_folder
from keras_mpcnn.store.weights import (
    CALIBRATION,
    CODE_PENALTY,
    OUTPUT_LAYERS,
    Layer,
    fitted_word_vectors,
    of_layers,
)
from keras_mpcnn.tasks import Binary, Multiclass, Ranking, Similarity
from tests.support import WORDS, untrained

words = st.sampled_from(
    [*WORDS[:12], "playing", "4821", "482", "a-4", "n2b", "-", ", .", "汉", "这是"]
)
texts = st.lists(words, max_size=30).map(" ".join)
pairs = st.tuples(texts, texts) | texts.map(lambda text: (text, text))
batches = st.integers(1, 70).flatmap(lambda size: st.lists(pairs, min_size=size, max_size=size))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "task", "more"),
    [
        ({}, Similarity((0, 50, 100)), {CODE_PENALTY: [0, 1, 15]}),
        ({"widths": (4, 1), "activation": "relu"}, Multiclass(("x", "y", "z")), {}),
        (
            {"widths": (1,), "train_vectors": True},
            Binary((0, 1)),
            {CODE_PENALTY: [0, 2], CALIBRATION: [0.5, 1, 9, 2]},
        ),
        (
            {"fitted_cosine": True},
            Ranking((0, 1)),
            {CODE_PENALTY: [0, 0], CALIBRATION: [2, -1, 0, 0]},
        ),
    ],
    ids=["similarity", "classes", "binary", "ranking with fitted vectors"],
)
def test_it_scores_as_keras_does_in_batches_of_any_size(options, task, more, tokenizer):
    draw, more = np.random.default_rng(0), {name: floats(values) for name, values in more.items()}
    if isinstance(task, Ranking):
        more |= fitted_word_vectors(
            np.arange(3, 9), floats(draw.normal(size=(6, 8))), tokenizer.size
        )
    start = untrained("default", options, replace(tokenizer, hashes_characters=True), task, more)
    # Biases and coverage's last layer start as zeros, which would hide a fault.
    weights = {
        name: values if values.any() else draw.normal(0, 0.3, values.shape).astype("float32")
        for name, values in start.weights().items()
    }
    assert_agrees_with_keras(replace(start.trained, weights=weights | more), examples=25)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["accurate", "reranker"])
def test_so_it_does_on_a_transformer(name, request):
    trained = read_folder(request.getfixturevalue(name).folder)[0]
    # A short training leaves some layers near zero, which would hide a fault.
    draw = np.random.default_rng(0)
    shaken = of_layers(trained.weights, *OUTPUT_LAYERS, Layer.COSINE, Layer.STATIC_COVERAGE)
    shaken = {name: floats(draw.normal(0, 0.1, own.shape)) for name, own in shaken.items()}
    assert_agrees_with_keras(trained.with_weights(shaken), examples=8)


def assert_agrees_with_keras(trained, examples):
    assert fits_the_graph(trained)
    model, task = KerasModel.restore(trained), trained.task
    session = open_session(build_onnx(model, takes_text=True).whole().SerializeToString())

    @settings(max_examples=examples)
    @given(batches)
    def agree(pairs):
        text_a, text_b = map(list, zip(*pairs, strict=True))
        score, probabilities = session.run(None, {"text_a": text_a, "text_b": text_b})
        expected = model.scorer.probabilities(text_a, text_b)
        np.testing.assert_allclose(probabilities, expected, atol=2e-5)
        np.testing.assert_allclose(score, task.scores(expected), rtol=1e-4, atol=2e-5)

    agree()


@pytest.mark.parametrize(
    "options",
    [
        {"wide": False},
        {"filters": 0},
        {"attention": "basic"},
        {"coverage": False},
        {"spelling": False},
    ],
)
def test_any_other_architecture_is_left_to_the_converter(options, tokenizer):
    def fits(options):
        start = untrained("default", options, tokenizer, Binary((0, 1)))
        return fits_the_graph(start.trained.with_weights(start.weights()))

    assert (fits({}), fits(options)) == (True, False)
