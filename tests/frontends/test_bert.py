"""Our two forms of the transformer, Keras and ONNX, held to the hub's own and to a NumPy twin."""

import json

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
import safetensors.numpy
from tokenizers import Tokenizer

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.modeling.parts import encoder_of
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.hub import HubModel
from tests.support import graded_pairs, passage
from tests.tiny_bert import reference_cosine, reference_states, write_bert

TEXTS = ["The DOG is singing, fast!", "a café", "", "x 😀 48213", "it’s £5 at 40°C[SEP]"]


def untrained(vectors, **options):
    sources = read_sources(TEXTS[:2], needs_labels=False)
    return prepare(sources, Settings("accurate", str(vectors), options)).start


def both_forms(start, texts):
    ids = EncodedTexts.of(texts, start.tokenizer).padded(np.arange(len(texts)))
    in_keras = encoder_of(KerasModel.start(start).model)(ids)[0].numpy()
    return in_keras, front_end_of(start).encode(ids)[0]


def cosine(start, a, b):
    u, v = front_end_of(start).unfitted_embedder().embed([a, b])
    return u @ v


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "mpnet"])
def test_the_states_are_those_of_its_architecture(tmp_path, family):
    folder = write_bert(tmp_path, model_type=family, unigram=family == "xlm-roberta")
    texts = [*TEXTS, passage(13)]
    for states in both_forms(untrained(folder), texts):
        for row, text in enumerate(texts):
            expected = reference_states(folder, text)
            np.testing.assert_allclose(states[row, : len(expected)], expected, atol=1e-4)


def test_a_text_beyond_the_length_that_it_was_tuned_on_is_read_in_blocks(tmp_path):
    folder, parts = write_bert(tmp_path), [passage(2), passage(2, 1), "a red dog"]
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 18}')
    expected = np.vstack([reference_states(folder, part) for part in parts])
    for states in both_forms(untrained(folder), [" ".join(parts), "a"]):
        np.testing.assert_allclose(states[0, : len(expected)], expected, atol=1e-4)


def test_byte_pairs_are_spelled_as_text(tmp_path):
    tokenizer = untrained(write_bert(tmp_path, model_type="roberta")).tokenizer
    spellings = [tokenizer.spellings()[token] for token in tokenizer.encode(" dogs привет")]
    assert spellings == ["dog", "##s", "привет"]


@pytest.mark.slow
def test_minilms_states_are_those_of_the_hubs_onnx_file():
    hub, start = HubModel("Xenova/all-MiniLM-L6-v2", ""), untrained(DEFAULT_VECTORS)
    tokenizer = Tokenizer.from_file(str(hub.file("tokenizer.json")))
    tokenizer.enable_padding()
    texts = ["Unbelievably, Zoë’s 3 cafés aren't open😀", "Tax", "£5 for ½ m² at 40°C [MASK]"]
    encoded = tokenizer.encode_batch(texts)
    ids, mask = (
        np.array([getattr(e, part) for e in encoded]) for part in ("ids", "attention_mask")
    )
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
    expected = onnxruntime.InferenceSession(hub.file("onnx/model.onnx")).run(None, inputs)[0]
    for states in both_forms(start, texts):
        np.testing.assert_allclose(states[mask > 0], expected[mask > 0], atol=1e-4)

    assert start.tokenizer.runs_in_graphs
    assert len(start.revisions[DEFAULT_VECTORS]) == 40
    assert Settings.of(start).vectors == f"{DEFAULT_VECTORS}@{start.revisions[DEFAULT_VECTORS]}"


def test_first_token_pooling_and_a_prefix_are_honoured(tmp_path):
    a, b = TEXTS[:2]
    first = write_bert(tmp_path / "first", pooling="cls_token")
    expected = reference_cosine(first, a, b, pool=lambda states: states[0])
    assert cosine(untrained(first), a, b) == pytest.approx(expected, abs=1e-5)

    e5, prompted = write_bert(tmp_path / "e5-tiny"), write_bert(tmp_path / "prompted")
    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    (prompted / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    expected = reference_cosine(e5, f"query: {a}", f"query: {b}")
    assert abs(expected - reference_cosine(e5, a, b)) > 0.01
    for folder in (e5, prompted):
        assert cosine(untrained(folder), a, b) == pytest.approx(expected, abs=1e-5)


def test_a_transformer_keeps_its_tokens_whatever_the_options(bert):
    start = untrained(bert, vocab_size=1, tokenizer="treebank")
    texts = "the horse isn't reading", "a red apple"
    assert cosine(start, *texts) == pytest.approx(reference_cosine(bert, *texts), abs=1e-5)


@pytest.mark.parametrize("unigram", [False, True])
def test_added_tokens_are_honoured(tmp_path, unigram):
    folder = write_bert(tmp_path, unigram=unigram, added=["covid19", "red dog"])
    start, texts = untrained(folder), ("postcovid19 music", "a red dog")
    assert cosine(start, *texts) == pytest.approx(reference_cosine(folder, *texts), abs=1e-5)
    assert "covid19" in start.tokenizer.spellings()


@pytest.mark.parametrize(
    ("unigram", "file", "lowers", "expected"),
    [
        (True, "sentence_bert_config.json", True, True),
        (True, "tokenizer_config.json", True, False),  # as the multilingual MiniLM has it
        (False, "tokenizer_config.json", False, False),
        (False, "sentence_bert_config.json", False, True),  # as the English one has it
    ],
)
def test_do_lower_case_is_honoured(tmp_path, unigram, file, lowers, expected):
    folder = write_bert(tmp_path, unigram=unigram)
    (folder / file).write_text(json.dumps({"do_lower_case": lowers}))
    tokenizer = untrained(folder).tokenizer
    assert (tokenizer.encode("The Dog") == tokenizer.encode("the dog")) == expected


def test_sharded_bfloat16_weights_with_an_old_checkpoints_names(bert, tmp_path):
    folder, shard_of = write_bert(tmp_path), {}
    weights = safetensors.numpy.load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    for part in range(2):
        shard = {
            "bert." + name.replace("Norm.weight", "Norm.gamma"): values.astype(ml_dtypes.bfloat16)
            for name, values in list(weights.items())[part::2]
        }
        safetensors.numpy.save_file(shard, folder / f"{part}.safetensors")
        shard_of |= dict.fromkeys(shard, f"{part}.safetensors")
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    expected = reference_cosine(bert, *TEXTS[:2])
    assert cosine(untrained(folder), *TEXTS[:2]) == pytest.approx(expected, abs=0.01)
    assert not Matcher(vectors=folder).check(graded_pairs(40))["warnings"]


def test_fewer_layers_can_run(bert):
    start = untrained(bert, context_layers=1)
    assert {name.split("/")[0] for name in start.weights if name.startswith("transformer")} == {
        "transformer_input",
        "transformer_0",
    }


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ({"model_type": "deberta"}, {}, "its model_type is 'deberta'"),
        ({"hidden_act": "relu"}, {}, "its hidden_act is 'relu'"),
        ({"architectures": ["BertForSequenceClassification"]}, {}, "it is a cross-encoder"),
        ({"architectures": ["BertForQuestionAnswering"]}, {}, "trained for QuestionAnswering"),
        ({"pooling": "max_tokens"}, {}, "pools by max_tokens"),
        ({}, {"context_layers": 3}, "it has 2 layers, not 3"),
        ({"num_hidden_layers": 3}, {}, "its weights lack encoder.layer.2"),
    ],
)
def test_a_model_that_cannot_run_is_refused_by_name(tmp_path, model, options, message):
    with pytest.raises(InputError, match=f"tiny: .*{message}"):
        untrained(write_bert(tmp_path / "tiny", **model), **options)


def test_a_sentence_encoder_is_known_by_its_pooling_module_and_needs_its_settings(tmp_path):
    folder = write_bert(tmp_path, architectures=["BertForSequenceClassification"])
    (folder / "modules.json").write_text('[{"type": "models.Pooling", "path": "1_Pooling"}]')
    assert untrained(folder).transformer["pooling"] == "mean"
    (folder / "1_Pooling/config.json").unlink()
    with pytest.raises(InputError, match=r"has no 1_Pooling/config\.json"):
        untrained(folder)


def test_a_tokenizer_that_is_damaged_or_has_tokens_without_weights_is_refused(bert, tmp_path):
    folder = write_bert(tmp_path, added=["covid19"])
    (folder / "model.safetensors").write_bytes((bert / "model.safetensors").read_bytes())
    with pytest.raises(InputError, match="its tokenizer has 163 tokens, and its weights 162"):
        untrained(folder)
    (folder / "tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match=r"its tokenizer\.json could not be loaded"):
        untrained(folder)


def test_vectors_with_no_transformer_are_refused():
    with pytest.raises(InputError, match="come with no transformer"):
        untrained("random")
