"""Training on texts with their intents, and routing new texts to those examples."""

import random

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.training.cluster_fitting import _SHARPNESS, gradient
from tests.support import SMALL, WORDS, settings, write_csv

KEYWORDS, FILLERS, STRANGERS = WORDS[:16], WORDS[16:36], WORDS[36:]


def requests(each, seed):
    """One word tells the intent and six tell nothing, which misleads a plain cosine."""
    draw = random.Random(seed)
    return [
        (" ".join([keyword, *draw.sample(FILLERS, 6)]), f"intent {number // 2}")
        for number, keyword in enumerate(KEYWORDS)
        for _ in range(each)
    ]


def test_the_gradient_is_that_of_the_loss():
    draw, clusters = np.random.default_rng(0), np.arange(12) % 3
    features, table, direction = (draw.normal(size=shape) for shape in [(12, 5), (5, 4), (5, 4)])

    def loss(table):
        units = features @ table / np.linalg.norm(features @ table, axis=1, keepdims=True)
        centres = np.array([units[clusters == c].mean(axis=0) for c in range(3)])
        logits = _SHARPNESS * units @ centres.T
        return np.sum(np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(12), clusters])

    slope = (loss(table + 1e-6 * direction) - loss(table - 1e-6 * direction)) / 2e-6
    assert np.sum(gradient(features, table, clusters) * direction) == pytest.approx(slope, 1e-4)


@pytest.mark.slow
def test_a_router_that_learns_new_intents_keeps_the_earlier_ones(vectors):
    def table(rows):
        return dict(zip(["text", "intent"], map(list, zip(*rows, strict=True)), strict=True))

    examples, new = requests(15, 0), requests(10, 1)
    first = Matcher(vectors=vectors, epochs=1, folds=0, **SMALL).fit(table(examples[:180]))
    second = Matcher(epochs=1, folds=0).fit(table(examples[180:]), init=first)
    before, after = (
        own.evaluate(table(new[:120]), examples=table(examples[:180]))["metrics"]["top_1"]
        for own in (first, second)
    )
    assert after > before - 0.05 > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "source"), [("default", "vectors"), ("accurate", "bert")])
def test_routing_from_training_to_none_of_these(preset, source, request, mpcnn, tmp_path):
    new, model = requests(10, 1), tmp_path / "model"
    examples, test = (
        write_csv(tmp_path / name, rows, ["body", "queue"])
        for name, rows in (("examples.csv", requests(15, 0)), ("test.csv", new))
    )
    options = ["--preset", preset, "--vectors", request.getfixturevalue(source), *settings(SMALL)]
    options += ["--label", "queue", "--test", test, "--epochs", 4, "--set", "folds=0"]
    trained = mpcnn("train", examples, "--out", model, *options)
    assert "all 8 clusters" in trained.err
    assert "top_1" in trained.out
    assert "accuracy" not in trained.out

    measured = mpcnn("evaluate", model, test, "--examples", examples, "--json").json
    matcher = Matcher.load(model)
    assert measured["metrics"]["top_1"] == pytest.approx(matcher.metrics["test"]["top_1"], abs=0.01)
    assert measured["metrics"]["top_1"] > max(measured["baseline"]["top_1"], 0.9)
    assert "dev top_1" in repr(matcher)

    def linked(texts):
        return np.mean([link["row"] is not None for link in matcher.link(texts, examples)])

    draw = random.Random(0)
    assert linked([text for text, _ in new]) > 0.85
    assert linked([" ".join(draw.sample(STRANGERS, 4)) for _ in range(50)]) < 0.3
