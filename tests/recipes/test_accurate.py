"""The recipes on the accurate model, whose files hold a transformer."""

import json
import sys
from itertools import chain

import numpy as np
import onnxruntime
import pytest

from keras_mpcnn import Matcher
from tests.recipes.test_programs import run
from tests.support import graded_pairs


@pytest.mark.parametrize(
    "command", [("python", sys.executable, "score.py"), ("node", "node", "score.mjs")]
)
def test_scoring(command, accurate, accurate_onnx, pairs):
    path, tolerance = accurate_onnx
    pairs = [*pairs, *(row[:2] for row in accurate.dev[:20]), ("", "")]
    result = run(*command, path, *chain(*pairs))
    assert result.returncode == 0, result.stderr
    expected = accurate.matcher.predict(pairs)
    np.testing.assert_allclose(json.loads(result.stdout), expected, atol=tolerance)


def test_node_searches_a_saved_index(accurate, tmp_path):
    matcher, query = accurate.matcher, "the red dog sings"
    encoder, index = tmp_path / "encoder.onnx", tmp_path / "index"
    matcher.export(encoder, encoder=True)
    expected = matcher.search(query, matcher.index([a for a, _, _ in graded_pairs(100)], index))
    result = run(
        "node", "node", "search.mjs", accurate.folder / "model.onnx", encoder, index, query
    )
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == [
        hit | {"score": pytest.approx(hit["score"], abs=1e-4)} for hit in expected
    ]


def test_node_runs_the_reranker(reranker, pairs):
    result = run("node", "node", "score.mjs", reranker.folder / "model.onnx", *chain(*pairs))
    expected = reranker.matcher.predict(pairs)
    np.testing.assert_allclose(json.loads(result.stdout), expected, atol=1e-4)


def test_node_takes_a_hub_tokenizer(keeps_its_tokenizer, pairs):
    pairs = [*pairs[-2:], ("the Dog sings", "a dog"), ("", "")]
    result = run("node", "node", "score.mjs", keeps_its_tokenizer / "model.onnx", *chain(*pairs))
    assert result.returncode == 0, result.stderr
    expected = Matcher.load(keeps_its_tokenizer).predict(pairs)
    np.testing.assert_allclose(json.loads(result.stdout), expected, atol=1e-4)


def test_token_ids_for_a_model_that_keeps_its_hub_tokenizer(keeps_its_tokenizer):
    matcher = Matcher.load(folder := keeps_its_tokenizer)
    texts = ["the Dog sings", "a dog eats zebras", "", "привет 这是", "a long text " * 200]
    result = run("python", sys.executable, "token_ids.py", folder / "vocabulary.json", *texts)
    ids = np.array(json.loads(result.stdout), "int32")
    np.testing.assert_array_equal(ids, matcher.tokenize(texts))

    session = onnxruntime.InferenceSession(folder / "model.onnx")
    (scores,) = session.run(["score"], {"ids_a": ids, "ids_b": np.roll(ids, 1, axis=0)})
    expected = matcher.predict((texts, np.roll(texts, 1).tolist()))
    np.testing.assert_allclose(scores, expected, atol=1e-4)
