import json

import numpy as np
import onnx
import pytest
import tensorflow as tf
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

from keras_mpcnn import InputError, Matcher
from keras_mpcnn._utils.onnx_builder import _graphs
from keras_mpcnn.export import formats, onnx_file
from keras_mpcnn.export.onnx_file import OnnxFile
from keras_mpcnn.export.request import checked_request
from keras_mpcnn.export.verification import AWKWARD_TEXTS, verify
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.tasks import Binary, Multiclass, Similarity
from tests.support import ROOT, SMALL, graded_pairs, python, untrained

TEXT_A, TEXT_B = list(AWKWARD_TEXTS), [*AWKWARD_TEXTS[1:], ""]
GRADES, TWO, THREE = Similarity((0, 50, 100)), Binary((0, 1)), Multiclass(("x", "y", "z"))


def operators(model):
    return [node.op_type for graph in _graphs(model.graph) for node in graph.node]


# With this, importing our package fails.
STOCK = """
import json, sys
sys.modules["keras_mpcnn"] = sys.modules["keras"] = None
texts = json.load(sys.stdin)
"""
STOCK_ONNX = """
import onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
score, probabilities = session.run(["score", "probabilities"], texts)
metadata = session.get_modelmeta().custom_metadata_map
print(json.dumps([score.tolist(), probabilities.tolist(), metadata]))
"""
STOCK_SAVED_MODEL = """
del sys.modules["keras"]
import tensorflow as tf, tensorflow_text
loaded = tf.saved_model.load(sys.argv[1])
outputs = loaded.signatures["serving_default"](**{k: tf.constant(v) for k, v in texts.items()})
print(json.dumps([outputs[name].numpy().tolist() for name in ("score", "probabilities")]))
"""


def run_stock(script, path):
    result = python(
        "-c", STOCK + script, path, input=json.dumps({"text_a": TEXT_A, "text_b": TEXT_B})
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.slow
def test_stock_onnxruntime_keras_and_the_saved_model_agree(ranking, tmp_path):
    pairs = list(zip(TEXT_A, TEXT_B, strict=True))
    in_keras = [list(row.values()) for row in ranking.matcher.predict_proba(pairs)]
    ranking.matcher.export(tmp_path / "saved", "savedmodel")
    *in_onnx, metadata = run_stock(STOCK_ONNX, ranking.folder / "model.onnx")
    for score, probabilities in (in_onnx, run_stock(STOCK_SAVED_MODEL, tmp_path / "saved")):
        np.testing.assert_allclose(probabilities, in_keras, atol=1e-4)
        np.testing.assert_allclose(score, ranking.matcher.predict(pairs), atol=1e-4)
    assert (metadata["task"], metadata["labels"]) == ("ranking", "[0, 1]")
    assert 0 < float(metadata["threshold"]) < 1


def test_int8_keeps_the_fast_models_spelling_exact(duplicates, tmp_path):
    assert duplicates.matcher.export(tmp_path / "small.onnx", quantize="int8")["difference"] < 0.05


def test_the_file_is_valid_and_has_the_promised_interface(similarity):
    content = (similarity.folder / "model.onnx").read_bytes()
    onnx.checker.check_model(content)
    session = open_session(content)
    assert [(v.name, v.type, v.shape) for v in (*session.get_inputs(), *session.get_outputs())] == [
        ("text_a", "tensor(string)", ["n"]),
        ("text_b", "tensor(string)", ["n"]),
        ("score", "tensor(float)", ["n"]),
        ("probabilities", "tensor(float)", ["n", 5]),
    ]
    with pytest.raises(Exception, match="must_have_one_length"):
        session.run(None, {"text_a": ["one"], "text_b": ["two", "more", "texts"]})


@pytest.mark.slow
@pytest.mark.parametrize(
    "format", ["onnx", *(pytest.param(f, marks=pytest.mark.long) for f in ("savedmodel", "litert"))]
)
@pytest.mark.parametrize(
    ("preset", "options", "task"),
    [
        ("mpcnn", {"per_dim_filters": 2}, GRADES),
        (
            "mpcnn-shared",
            {
                "per_dim_filters": 2,
                "infinite_width": "per_dimension",
                "horizontal_form": "per_width",
            },
            TWO,
        ),
        ("lite", {"attention": "abcnn", "batch_renorm": True}, THREE),
        ("lite-plus", {}, TWO),
        ("smcnn", {"attention": "idf"}, THREE),
        ("smcnn-comp", {}, GRADES),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_preset_exports(preset, options, task, format, tokenizer, tmp_path):
    request = checked_request(tokenizer, tmp_path / "exported", format)
    report = formats.export(untrained(preset, options, tokenizer, task), request)
    assert report["difference"] < 1e-4
    assert report["texts"] > 100


@pytest.mark.slow
@pytest.mark.parametrize("name", ["similarity", "reranker"])
def test_windows_and_boilerplate_export_to_litert(name, request, tmp_path):
    matcher = request.getfixturevalue(name).matcher
    assert matcher.export(tmp_path / "model.tflite")["difference"] < 1e-4


@pytest.mark.slow
def test_a_vocabulary_too_large_to_fold_is_projected_batch_by_batch(
    similarity, tmp_path, monkeypatch
):
    monkeypatch.setattr(onnx_file, "MAX_FOLDED_BYTES", 0)
    assert similarity.matcher.export(tmp_path / "model.onnx")["difference"] < 1e-4
    for folder, is_folded in ((tmp_path, False), (similarity.folder, True)):
        assert ("Unique" not in operators(onnx.load(folder / "model.onnx"))) == is_folded


@pytest.mark.slow
def test_a_treebank_model_takes_ids_and_the_runtime_makes_them(tmp_path):
    matcher = Matcher("smcnn", "random", tokenizer="treebank", epochs=1, **SMALL).fit(
        graded_pairs(80)
    )
    matcher.save(tmp_path / "model")
    assert [v.name for v in onnx.load(tmp_path / "model/model.onnx").graph.input] == [
        "ids_a",
        "ids_b",
    ]
    pairs = [("The dog doesn't sing.", "a dog"), ("", "")]
    np.testing.assert_allclose(
        Matcher.load(tmp_path / "model").predict(pairs), matcher.predict(pairs), atol=1e-4
    )


@pytest.mark.parametrize("fault", ["a weight", "a spelling"])
def test_a_wrong_graph_is_refused(similarity, tmp_path, monkeypatch, fault):
    wrong = onnx.load(similarity.folder / "model.onnx")
    if fault == "a weight":
        weight = next(
            t for t in wrong.graph.initializer if list(t.dims) == [SMALL["hidden_units"], 5]
        )
        weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * 1.01, weight.name))
    else:
        spellings = next(node for node in wrong.graph.node if node.op_type == "LabelEncoder")
        keys = next(a for a in spellings.attribute if a.name == "keys_strings").strings
        keys[list(keys).index(b"DOG")] = b"guitar2"
        keys[list(keys).index(b"CAT")] = b"playing"
    monkeypatch.setattr(formats, "build_onnx", lambda *_: OnnxFile(wrong.graph, lambda _: wrong))
    (tmp_path / "model.onnx").write_text("earlier")
    with pytest.raises(InputError, match="export was refused"):
        similarity.matcher.export(tmp_path / "model.onnx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("format", ["onnx", "savedmodel"])
def test_an_export_replaces_nothing_else(similarity, tmp_path, format):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something else is there"):
        similarity.matcher.export(tmp_path, format)
    with pytest.raises(InputError, match="part of a model"):
        similarity.matcher.export(similarity.folder / "model.onnx", format)


@pytest.mark.slow
def test_int8_is_smaller_and_nearly_the_same(tokenizer, tmp_path):
    model = untrained("default", {"filters": 64, "hidden_units": 64}, tokenizer, GRADES)
    full, small = (
        formats.export(model, checked_request(tokenizer, tmp_path / f"{how}.onnx", quantize=how))
        for how in (None, "int8")
    )
    assert full["difference"] < 1e-5 < small["difference"] < 0.02
    assert full["bytes"] - small["bytes"] > 2.5 * model.model.get_layer("hidden").count_params()
    stored = onnx.load(tmp_path / "int8.onnx").graph.initializer
    assert [t.data_type for t in stored if t.dims == [tokenizer.size, 8]] == [onnx.TensorProto.INT8]


@pytest.mark.slow
@pytest.mark.parametrize("quantize", [None, "int8"])
def test_a_file_of_ids_has_standard_operators_and_runs_in_a_second_engine(
    ranking, tmp_path, quantize
):
    ranking.matcher.export(tmp_path / "ids.onnx", input="ids", quantize=quantize)
    model = onnx.load(tmp_path / "ids.onnx")
    assert {item.domain for item in [*model.opset_import, *model.graph.node]} == {""}
    script, vocabulary = ROOT / "export/python/token_ids.py", tmp_path / "ids.vocabulary.json"
    texts = [text[:120].replace("\0", " ") for text in TEXT_A]  # the second engine is slow
    ids = np.array(json.loads(python("-I", script, vocabulary, *texts).stdout), "int32")
    np.testing.assert_array_equal(ids, ranking.matcher.tokenize(texts))

    (score,) = ReferenceEvaluator(model).run(["score"], {"ids_a": ids, "ids_b": ids[::-1]})
    expected = ranking.matcher.predict(list(zip(texts, texts[::-1], strict=True)))
    np.testing.assert_allclose(score, expected, atol=0.02 if quantize else 1e-4)


@pytest.mark.slow
@pytest.mark.processes
def test_keras_opens_its_own_format_in_a_fresh_process(mpcnn, similarity, tmp_path):
    report = mpcnn("export", similarity.folder, "--out", tmp_path / "m.keras", "--json").json
    assert (report["format"], report["vocabulary"]) == (
        "keras",
        str(tmp_path / "m.vocabulary.json"),
    )
    script = (
        "import sys, numpy, keras, keras_mpcnn.layers\n"
        "model, ids = keras.models.load_model(sys.argv[1]), numpy.array([[1, 2, 3]])\n"
        "print(model.predict([ids, ids[:, :2]], verbose=0)[0].tolist())"
    )
    expected = similarity.matcher.model([np.array([[1, 2, 3]]), np.array([[1, 2]])])[0]
    np.testing.assert_allclose(
        json.loads(python("-c", script, report["path"]).stdout), expected, atol=1e-5
    )


def test_the_encoder_gives_the_vectors_of_the_index(ranking, tmp_path):
    ranking.matcher.export(tmp_path / "encoder.onnx", encoder=True)
    session = open_session((tmp_path / "encoder.onnx").read_bytes())
    (embedding,) = session.run(["embedding"], {"text": TEXT_A})
    np.testing.assert_allclose(embedding, ranking.matcher.index(TEXT_A).vectors[:], atol=3e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["m.tflite", "--quantize", "int8"], "is for ONNX"),
        (["m", "--format", "savedmodel", "--encoder"], "is for ONNX"),
        (["m.keras", "--input", "text"], "can't take text"),
        (["m.h5", "--format", "keras"], "ends in .keras"),
    ],
)
def test_an_impossible_export_says_why(mpcnn, similarity, tmp_path, arguments, message):
    result = mpcnn("export", similarity.folder, "--out", tmp_path / arguments[0], *arguments[1:])
    assert (result.code, message in result.err, list(tmp_path.iterdir())) == (2, True, [])


def test_verification_multiplies_in_true_float32(tokenizer):
    """A GPU's TensorFloat-32 is simulated by an engine that is off while that is enabled."""
    model = untrained("smcnn", {}, tokenizer, TWO)

    def on_a_gpu(inputs):
        error = 6e-4 * tf.config.experimental.tensor_float_32_execution_enabled()
        return {"probabilities": model.model([inputs["ids_a"], inputs["ids_b"]]) + error}

    assert verify(on_a_gpu, model, takes_text=False).difference < 1e-5
    assert tf.config.experimental.tensor_float_32_execution_enabled()  # training keeps its speed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("saved", {"format": "savedmodel"}),
        ("model.keras", {}),
        ("model.tflite", {}),
        ("encoder.onnx", {"encoder": True}),
    ],
)
def test_the_accurate_model_exports(accurate, tmp_path, name, arguments):
    assert accurate.matcher.export(tmp_path / name, **arguments)["difference"] < 1e-4


@pytest.mark.slow
def test_the_accurate_model_in_int8_scores_a_pair_the_same_in_any_batch(accurate, tmp_path):
    report = accurate.matcher.export(tmp_path / "int8.onnx", quantize="int8")
    assert 1e-5 < report["difference"] < 0.1
    model = onnx.load(tmp_path / "int8.onnx")
    assert operators(model).count("MatMulIntegerToFloat") == 8
    session = open_session(model.SerializeToString())

    def scores(rows):
        texts = {"text_a": [row[0] for row in rows], "text_b": [row[1] for row in rows]}
        return session.run(["score"], texts)[0]

    alone = [scores([row])[0] for row in accurate.dev[:20]]
    np.testing.assert_allclose(scores(accurate.dev)[:20], alone, atol=1e-3)


@pytest.mark.slow
def test_a_model_that_integer_products_would_spoil_is_only_stored_in_8_bits(
    accurate, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("keras_mpcnn.export.quantization._LARGEST_CODE", 0.4)  # all round to 0
    report = accurate.matcher.export(tmp_path / "int8.onnx", quantize="int8")
    assert 1e-5 < report["difference"] < 0.1
    assert "only stored in 8 bits" in capsys.readouterr().err
    assert "MatMulIntegerToFloat" not in operators(onnx.load(tmp_path / "int8.onnx"))


def test_an_empty_text_matches_nothing(similarity, ranking):
    texts = {"text_a": ["", " ", "a dog"], "text_b": ["", "a dog", ""]}
    for trained, lowest in ((similarity, 1), (ranking, 0)):
        session = open_session((trained.folder / "model.onnx").read_bytes())
        assert session.run(["score"], texts)[0].tolist() == [lowest] * 3
