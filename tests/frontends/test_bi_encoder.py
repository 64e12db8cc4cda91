"""The accurate model, from a user's side."""

import numpy as np
import onnx
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.frontends import bert_graph
from keras_mpcnn.frontends import states as token_states
from keras_mpcnn.runtime.onnx_engine import open_session
from tests.support import SMALL, class_pairs, graded_pairs, python, write_csv
from tests.tiny_bert import reference_cosine, write_bert

PAIRS = [*(row[:2] for row in graded_pairs(30, 4)), ("", ""), ("Café 😀", "dog " * 200)]
TEXTS = list(dict.fromkeys(a for a, _, _ in graded_pairs(300, 5)))


@pytest.mark.slow
def test_the_runtime_the_file_and_the_plain_keras_model_agree(accurate):
    loaded = Matcher.load(accurate.folder)
    text_a, text_b = map(list, zip(*PAIRS, strict=True))
    session = open_session((accurate.folder / "model.onnx").read_bytes())
    scores = loaded.predict(PAIRS)
    assert np.ptp(scores) > 0.9
    for other in (
        session.run(["score"], {"text_a": text_a, "text_b": text_b})[0],
        [loaded.predict([pair[::-1]])[0] for pair in PAIRS],
        accurate.matcher.predict(PAIRS),
        loaded.model([loaded.tokenize(text_a), loaded.tokenize(text_b)])[:, 1],
    ):
        np.testing.assert_allclose(other, scores, atol=1e-4)


@pytest.mark.slow
def test_a_distinct_text_is_encoded_once_in_a_call(accurate, monkeypatch):
    encoded, onnx_encoder = [], bert_graph.onnx_encoder

    def counting(*arguments):
        encode = onnx_encoder(*arguments)
        return lambda ids: encoded.append(len(ids)) or encode(ids)

    monkeypatch.setattr(bert_graph, "onnx_encoder", counting)
    loaded = Matcher.load(accurate.folder)
    for job, texts in (
        (lambda: loaded.rank("a dog", TEXTS), len(TEXTS) + 1),
        (lambda: loaded.evaluate([(text, "a dog", "yes") for text in TEXTS]), len(TEXTS) + 1),
    ):
        encoded.clear()
        job()
        assert sum(encoded) == texts
    nodes = onnx.load(accurate.folder / "model.onnx").graph.node
    first = next(node for node in nodes if node.op_type == "Loop").attribute[0].g.node
    assert next(n.op_type for n in first if n.op_type in ("Unique", "MatMul")) == "Unique"


def test_states_that_spill_to_disk_read_back_the_same(monkeypatch):
    def encode(rows):
        return [(row, np.full((row % 5, 4), row), np.full(3, row, "float32")) for row in rows]

    monkeypatch.setattr(token_states, "MAX_BYTES_IN_MEMORY", 1000)
    cache = token_states.TokenStates(4, 3, "float16")
    entries = cache.add([b"%d" % (row % 100) for row in range(200)], encode)
    assert entries.max() + 1 == 100
    assert cache._file.name is not None  # it has none while it is in memory
    states, embeddings = cache.read(entries[:100], 4)
    rows = np.arange(100, 200)[:, None]
    np.testing.assert_array_equal(states[:, :, 0], rows * (np.arange(4) < rows % 5))
    np.testing.assert_array_equal(embeddings[:, :1], rows)


@pytest.mark.slow
def test_scoring_searching_and_deduplicating_need_no_tensorflow(accurate):
    script = (
        "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None\n"
        "from keras_mpcnn import Matcher; m = Matcher.load(sys.argv[1])\n"
        "texts = ['the red dog sings fast', 'a boat', 'fast the red dog sings']\n"
        "print(m.search('the red dog sings', texts)[-1]['text'], m.dedupe(texts))"
    )
    result = python("-c", script, accurate.folder)
    assert result.stdout == "a boat [0, 1, 0]\n", result.stderr


@pytest.mark.slow
def test_with_no_labels_it_is_the_cosine_and_labels_then_start_from_that(mpcnn, tmp_path):
    """On a tokenizer that runs in Python only, so the file takes ids."""
    folder, out = write_bert(tmp_path / "cased", unigram=True), tmp_path / "model"
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    options = ["--preset", "accurate", "--vectors", folder, "--out", out, "--json"]
    assert mpcnn("train", tmp_path / "texts.txt", *options).json["history"] == []
    pairs = [*PAIRS[:5], ("Dog", "dog")]
    expected = [reference_cosine(folder, *pair) for pair in pairs]
    np.testing.assert_allclose(Matcher.load(out).predict(pairs), expected, atol=1e-5)
    assert expected[-1] < 0.99
    assert [value.name for value in onnx.load(out / "model.onnx").graph.input] == ["ids_a", "ids_b"]
    assert mpcnn("explain", out, "a Dog", "a dog", "--out", tmp_path / "page.html").code == 0
    data = write_csv(tmp_path / "graded.csv", graded_pairs(30))
    assert mpcnn("report", out, data, "--out", tmp_path / "page.html").code == 0

    rows = class_pairs(60, [0, 1])
    trained = Matcher(epochs=1, folds=0, learning_rate=1e-9).fit(
        rows, class_pairs(60, [0, 1], 1), init=out
    )
    assert trained.task == "classification"
    assert trained.metrics["dev"] == trained.metrics["baseline"]["dev"]


@pytest.mark.slow
def test_fine_tuning_changes_the_transformer_but_not_the_baseline(bert, accurate, tmp_path):
    options = SMALL | {"epochs": 2, "learning_rate": 0.02, "train_vectors": True}
    tuned = Matcher("accurate", bert, **options).fit(class_pairs(400, ["no", "yes"]), accurate.dev)
    tuned.save(tmp_path / "tuned")
    loaded = Matcher.load(tmp_path / "tuned")
    ours, theirs = (own.index(TEXTS).vectors[:] for own in (loaded, accurate.matcher))
    assert np.abs(ours - theirs).max() > 1e-3
    assert loaded.evaluate(accurate.dev)["baseline"] == accurate.matcher.metrics["baseline"]["dev"]
