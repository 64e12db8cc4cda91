"""`make test-recipes` runs the recipes of export/ on a model with the default vectors and size."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from keras_mpcnn import Matcher
from keras_mpcnn.data.demo import demo_splits
from tests.support import WORDS
from tests.tiny_bert import write_bert, write_cross_encoder


@pytest.fixture(scope="session")
def matcher():
    splits = demo_splits()
    return Matcher(task="classification", epochs=2).fit(splits.train, splits.dev)


@pytest.fixture(scope="session")
def onnx(matcher, tmp_path_factory):
    return matcher.export(tmp_path_factory.mktemp("exported") / "model.onnx")["path"]


@pytest.fixture(scope="session")
def pairs():
    real = demo_splits().test.take(range(0, 200, 10))
    awkward = [
        ("Le café naïve, 这是 👍🏽 <b>$1</b>", "MY oRdEr 48213 is unbeleivably late"),
        ("a long text " * 200, "שלום"),
    ]
    return [*zip(real.text_a, real.text_b, strict=True), *awkward]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session", params=["unigram", "byte pairs"])
def keeps_its_tokenizer(request, tmp_path_factory):
    """The folder of a model whose file takes the ids of a hub tokenizer."""
    hub, folder = tmp_path_factory.mktemp("hub"), tmp_path_factory.mktemp("kept") / "model"
    if request.param == "unigram":
        matcher = Matcher("accurate", write_bert(hub, unigram=True))
    else:
        matcher = Matcher("reranker", write_cross_encoder(hub, family="roberta"))
    matcher.fit({"text": WORDS}).save(folder)
    return folder


@pytest.fixture(scope="session", params=["float32", "int8"])
def accurate_onnx(request, accurate, tmp_path_factory):
    """A file of the tiny accurate model, and how far its scores may be from the model's."""
    if request.param == "float32":
        return accurate.folder / "model.onnx", 1e-4
    path = tmp_path_factory.mktemp("exported") / "int8.onnx"
    return accurate.matcher.export(path, quantize="int8")["path"], 0.05
