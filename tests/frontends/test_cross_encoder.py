"""The reranker, from a user's side."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.frontends import bert_graph
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.runtime.onnx_engine import open_session
from tests.support import SMALL, class_pairs, graded_pairs, passage, ranked_pairs
from tests.tiny_bert import reference_logits, write_cross_encoder

PAIRS = [*(row[:2] for row in graded_pairs(20, 4)), ("Café 😀", "a dog " * 60)]
LONG = [("a red dog", passage(40)), (passage(12), passage(15, 1)), ("", "a dog"), ("a dog", "")]
TEXTS = ["a dog", "a cat"]


def from_file(path, pairs):
    text_a, text_b = map(list, zip(*pairs, strict=True))
    return open_session(path).run(["score"], {"text_a": text_a, "text_b": text_b})[0]


@pytest.mark.slow
def test_the_runtime_the_file_and_the_plain_keras_model_agree(reranker):
    loaded, pairs = Matcher.load(reranker.folder), PAIRS + LONG
    scores = loaded.predict(pairs)
    assert loaded.metrics["dev"]["map"] > loaded.metrics["baseline"]["dev"]["map"] + 0.2
    for other in (
        from_file(reranker.folder / "model.onnx", pairs),
        [loaded.predict([pair])[0] for pair in pairs],
        reranker.matcher.predict(pairs),
        loaded.model([*map(loaded.tokenize, zip(*pairs, strict=True))])[:, 1],
    ):
        np.testing.assert_allclose(other, scores, atol=1e-4)


def test_a_search_encodes_only_its_shortlist_and_each_window_once(reranker, monkeypatch):
    encoded, onnx_encoder = [], bert_graph.onnx_encoder

    def counting(*arguments):
        encode = onnx_encoder(*arguments)
        return lambda ids: encoded.append(len(ids) // 2) or encode(ids)

    monkeypatch.setattr(bert_graph, "onnx_encoder", counting)
    loaded, rows = Matcher.load(reranker.folder), ranked_pairs(20, 1)
    assert loaded.search(rows[0][0], [row[1] for row in rows])[0]["corpus_id"] == 0
    assert sum(encoded) == 24
    encoded.clear()
    loaded.predict(LONG[:1])
    windows = sum(encoded)
    assert loaded.rank(LONG[0][0], [LONG[0][1]])[0]["span"] != [0, len(LONG[0][1])]
    assert sum(encoded) == 2 * windows > 2


def test_it_exports_in_int8_and_teaches(reranker, vectors, tmp_path):
    report = reranker.matcher.export(tmp_path / "small.onnx", quantize="int8")
    assert report["bytes"] < (reranker.folder / "model.onnx").stat().st_size
    expected = reranker.matcher.predict(PAIRS)
    np.testing.assert_allclose(from_file(tmp_path / "small.onnx", PAIRS), expected, atol=0.1)

    sources = read_sources(ranked_pairs(12), ranked_pairs(5, 1), teacher=reranker.folder)
    taught = prepare(sources, Settings("default", str(vectors))).distillation
    expected = reranker.matcher.predict(taught.pairs)
    np.testing.assert_allclose(taught.targets[:, 1], expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(("family", "classes"), [("bert", 1), ("roberta", 3), ("mpnet", 1)])
def test_with_no_labels_it_scores_as_the_hub_model(tmp_path, family, classes):
    folder = write_cross_encoder(tmp_path / "hub", classes, family)
    Matcher("reranker", folder).fit(TEXTS).save(tmp_path / "model")  # which verifies Keras too
    loaded = Matcher.load(tmp_path / "model")
    logits = np.array([reference_logits(folder, *pair) for pair in PAIRS[:-1]])
    expected = softmax(logits, axis=1) if classes > 1 else expit(np.c_[-logits, logits])
    ours = [[*row.values()] for row in loaded.predict_proba(PAIRS[:-1])]
    np.testing.assert_allclose(ours, expected, atol=1e-5)
    assert loaded.labels == ([0, 1] if classes == 1 else ["class 0", "class 1", "class 2"])


@pytest.mark.slow
def test_labels_start_from_the_hub_model_and_a_symmetric_task_stays_so(cross_encoder, capsys):
    untrained = Matcher("reranker", cross_encoder).fit(TEXTS)
    options = {"epochs": 1, "folds": 0, "learning_rate": 1e-9, "calibrate": False}
    dev = class_pairs(60, [0, 1], 1)
    trained = Matcher(**options).fit(class_pairs(60, [0, 1]), dev, init=untrained)
    scores = trained.predict(PAIRS)
    assert np.ptp(scores[:-1]) > 0.01
    np.testing.assert_allclose(trained.predict([pair[::-1] for pair in PAIRS]), scores, atol=1e-5)
    assert "span" not in trained.rank("a dog", TEXTS)[0]


def test_two_candidates_to_a_query_are_ranking_for_the_reranker_alone(cross_encoder, bert):
    rows = [row for place, row in enumerate(ranked_pairs(30)) if place % 6 < 2]
    assert Matcher("reranker", cross_encoder).check(rows)["task"] == "ranking"
    assert Matcher("accurate", bert).check(rows)["task"] == "classification"


def test_a_sentence_encoder_is_refused_with_its_preset(bert):
    with pytest.raises(InputError, match=r"(?s)it is no cross-encoder.*accurate"):
        Matcher("reranker", bert, **SMALL).fit(ranked_pairs(10))
