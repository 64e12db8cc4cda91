"""The tokenizer's promises, and its four forms held against each other and against BERT's."""

import json
import runpy
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st
from onnx import helper

from keras_mpcnn.export.onnx_tokenizer import tokenizer_graph
from keras_mpcnn.export.tf_tokenizer import TensorFlowTokenizer
from keras_mpcnn.export.verification import AWKWARD_TEXTS
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.text.alphabet import MAX_FOLD, current_alphabet
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.hub_tokenizer import follow_bert
from keras_mpcnn.text.tokenizer import CODE_BITS, KEY_WEIGHTS, Tokenizer
from keras_mpcnn.text.traits import count_documents
from tests.support import PIECES, WORDS
from tests.tiny_bert import word_pieces

RECIPE = Path(__file__).parents[2] / "export/python/token_ids.py"
# What uncased BERT keeps apart or joins, where the fast model's tokenizer does otherwise.
ODD = "£°’“—…½²ßıςﬁａ™あก한кि"
BERT = word_pieces([*PIECES, *(mark + c for mark in ("", "##") for c in ODD), "é", "[unused0]"])
ODD_TEXTS = [
    "It’s £5 at 40°C — “hot”… ½ m² Straße ΟΔΟΣ İı ﬁne Ａ™",
    "great😀 a😀b 😀 ≠ 한 がa dog\u200bs so\xadft a\x00b a\ufffdb a\U000f0001b a\x85b a\u2028b",
    "a[SEP]b [sep] [CLS][UNK] [unused0] [MASK] \U0002f800\U00020000 the word ผัดไทย in a text",
    f"{'a' * 100} {'a' * 101} {'é' * 70}",
    "\u0301 \u200b" * 30 + "dog",
]

characters = st.characters(max_codepoint=0xFFFF, exclude_categories=["Cs", "Cn"])
fragments = st.one_of(
    st.sampled_from(
        [*WORDS, " ", " ", "ing", "Man", "DOG", "4821", "é", "e\u0301", "😀", "ß", "한"]
    ),
    st.sampled_from([*ODD, " ", " ", "[SEP]", "\u200d", "\0", "\n"]),
    st.text(characters, max_size=4),
)
texts = st.lists(fragments, max_size=20).map("".join)
any_texts = texts | st.text(st.characters(exclude_categories=["Cs"]), max_size=40)


def pieces(tokenizer, text):
    return [
        tokenizer.pieces[i - 1] if i < tokenizer.first_unknown else i
        for i in tokenizer.encode(text)
    ]


def test_words_fall_into_their_longest_pieces(tokenizer):
    expected = ["sings", "##ing", ",", "48", "##21", "##3", "cafe", "这", "是"]
    assert pieces(tokenizer, "Singsing,  48213 CAFÉ这是") == expected


def test_an_unknown_word_matches_only_itself(tokenizer):
    whole_words = replace(tokenizer, pieces=WORDS, unknown_rows=1024)
    for each in (tokenizer, whole_words):
        assert (
            each.encode("order 48213") == each.encode("Order 48213") != each.encode("order 90577")
        )
        assert each.encode("😀") != each.encode("😡")
    assert len(whole_words.encode("order 48213")) == 2


def test_treebank_splits_clitics(tokenizer):
    treebank = replace(tokenizer, pieces=["do", "n't", "."], kind="treebank")
    assert pieces(treebank, "Don't.") == ["do", "n't", "."]


@given(texts)
@example("한국어 がぎ İstanbul ᾳ ǆ")
def test_normal_form_and_space_do_not_matter(tokenizer, text):
    for form in ("NFC", "NFD"):
        assert tokenizer.encode(f" {unicodedata.normalize(form, text)}\t ") == tokenizer.encode(
            text
        )


def test_every_character_folds_as_its_other_cases_and_fits_the_graphs():
    alphabet = current_alphabet()
    for character, folded in alphabet.characters.items():
        assert len(folded) <= MAX_FOLD
        assert all(0 < ord(c) < 2**CODE_BITS and c != " " for c in folded)
        if "\u0345" not in unicodedata.normalize("NFD", character):  # an accent whose capital is Ι
            assert alphabet.fold(character.upper()) == alphabet.fold(character.lower()) == folded


def test_a_words_key_fits_an_int64():
    assert sum(KEY_WEIGHTS) << CODE_BITS < 2**63


@pytest.fixture(scope="module")
def as_bert():
    """Our form of that tokenizer, and a function from a text to the rows of BERT's table."""
    ours, rows = follow_bert(json.loads(BERT.to_str()), 64, max_tokens=24, spelling=True)
    return ours, lambda text, each=ours: [rows[token - 1] for token in each.encode(text, 10**6)]


def berts_rows(text):
    return BERT.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize("text", ODD_TEXTS, ids=range(len(ODD_TEXTS)))
def test_symbols_and_special_tokens_are_read_as_bert_reads_them(as_bert, text):
    assert as_bert[1](text) == berts_rows(text)


@settings(max_examples=500)
@given(any_texts)
def test_any_text_has_berts_tokens(as_bert, text):
    mostly_english = "a dog " * 50 + text
    assert as_bert[1](mostly_english) == berts_rows(mostly_english)


def test_a_text_that_bert_cannot_read_keeps_its_spelling(as_bert):
    ours, rows = as_bert
    thai = "กาแฟ"
    assert (len(rows(thai)), len(berts_rows(thai))) == (4, 1)
    assert rows(thai, replace(ours, foreign_letters=[])) == berts_rows(thai)
    assert ours.encode("a dog😀") != ours.encode("a dog😡")
    assert ours.encode("do\ud83dg") == ours.encode("dog")


def test_a_saved_tokenizer_is_the_same(tokenizer, as_bert):
    for each in (tokenizer, replace(tokenizer, hashes_characters=True), as_bert[0]):
        assert Tokenizer.from_json(each.to_json()) == each


@pytest.fixture(scope="module", params=["pieces", "whole words", "hashed characters", "bert"])
def four_forms(request, tokenizer, as_bert, tmp_path_factory):
    if request.param == "whole words":
        tokenizer = replace(tokenizer, pieces=WORDS)
    tokenizer = replace(tokenizer, hashes_characters=request.param == "hashed characters")
    if request.param == "bert":
        tokenizer = as_bert[0]
    path = tmp_path_factory.mktemp("recipe") / "vocabulary.json"
    path.write_text(json.dumps(tokenizer.definition()))
    recipe = runpy.run_path(str(RECIPE))["Tokenizer"](path)
    opsets = [
        helper.make_opsetid(*pair) for pair in [("", 18), ("ai.onnx.ml", 2), ("com.microsoft", 1)]
    ]
    model = helper.make_model(
        tokenizer_graph(tokenizer, ["text_a", "text_b"], "ids"), opset_imports=opsets, ir_version=8
    )
    session = open_session(model.SerializeToString())
    in_tensorflow = tf.function(
        TensorFlowTokenizer(tokenizer).__call__, [tf.TensorSpec([None], tf.string)]
    )

    def encode(batch):
        strings = np.array(batch, object)
        in_onnx = session.run(None, {"text_a": strings, "text_b": strings})[0][: len(batch)]
        graphs = (in_onnx, in_tensorflow(tf.constant(batch)).numpy(), np.array(recipe(batch)))
        unpadded = [[np.trim_zeros(row, "b").tolist() for row in ids] for ids in graphs]
        return [tokenizer.encode(text) for text in batch], *unpadded

    return encode


@settings(max_examples=200)
@given(st.lists(any_texts, min_size=1, max_size=4))
@example([""])
@example(["a man", "", "The DOG"])
@example(["é" * 300, "한" * 100, "a" + "\u0301" * 300 + "b", "a" * 64, "a" * 65])
@example(list(AWKWARD_TEXTS))
@example([*ODD_TEXTS, "กาแฟ a", "a กาแฟ coffee", "\nก" * 200 + "ฟ" * 120, "a" * 101])
def test_python_onnx_tensorflow_and_the_recipe_agree(four_forms, batch):
    in_python, in_onnx, in_tensorflow, in_the_recipe = four_forms(batch)
    assert in_the_recipe == in_python
    assert in_onnx == in_python
    assert in_tensorflow == in_python


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=6))
def test_flat_arrays_hold_what_lists_would(tokenizer, pairs):
    a, b = (EncodedTexts.of(side, tokenizer) for side in zip(*pairs, strict=True))
    padded = a.padded(np.arange(len(pairs)))
    assert [np.trim_zeros(row, "b").tolist() for row in padded] == [
        tokenizer.encode(t) for t, _ in pairs
    ]
    assert a.cut == sum(
        len(tokenizer.encode(text, 10**6)) > tokenizer.max_tokens for text, _ in pairs
    )
    held = [{*tokenizer.encode(first), *tokenizer.encode(second)} for first, second in pairs]
    expected = [sum(token in own for own in held) for token in range(tokenizer.size)]
    assert count_documents(a, b, tokenizer.size).tolist() == expected
