"""Windows, boilerplate and frames: the rules, and their three forms held together."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keras import ops
from onnx import TensorProto

from keras_mpcnn._utils.onnx_arrays import OnnxArrays, Value
from keras_mpcnn._utils.onnx_builder import GraphBuilder, as_model
from keras_mpcnn.runtime.onnx_engine import open_session
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.excerpts import Boilerplate, Windows, sentence_marks
from keras_mpcnn.text.frames import Frame

sentences = st.lists(st.sampled_from(["dog", "cat", "red", "a", "48"]), min_size=1, max_size=14)
texts = st.lists(sentences.map(" ".join), max_size=6).map(" . ".join)
alike = st.tuples(texts, texts, texts, texts).map(
    lambda t: (f"{t[0]} . {t[1]} . {t[3]}", f"{t[0]} . {t[2]} . {t[3]}")
)
batches = st.lists(st.tuples(texts, texts) | alike, min_size=1, max_size=4)
WINDOWS, BOILERPLATE = Windows(20, 30), Boilerplate(6)


@pytest.fixture(scope="module")
def whole(tokenizer):
    return replace(tokenizer, max_tokens=1000)


def encoded(pairs, tokenizer):
    return [EncodedTexts.of(side, tokenizer) for side in zip(*pairs, strict=True)]


def stacked(pairs, tokenizer):
    both = EncodedTexts.of([a for a, _ in pairs] + [b for _, b in pairs], tokenizer)
    return both.padded(np.arange(len(both)))


def excerpts(rule, tokenizer, a, b):
    found = rule.of_texts(sentence_marks(tokenizer), *encoded([(a, b)], tokenizer))
    pieces = tokenizer.spellings()
    return [
        tuple(" ".join(pieces[token] for token in side[row]) for side in (found.a, found.b))
        for row in range(len(found.owners))
    ]


def test_windows_are_sentences_and_a_short_pair_is_whole(whole):
    first, second = "the dog eats a . b bread .", "a man rides 4 . 8 fast !"
    passage = f"{first} {second} cat sings music in park"
    found = excerpts(WINDOWS, whole, "red dog", passage)
    assert found == [("red dog", part) for part in (first, second, "cat sings music in park")]
    assert excerpts(WINDOWS, whole, "dog", f"{first} {second}") == [("dog", f"{first} {second}")]
    assert excerpts(WINDOWS, whole, passage, passage) == [(passage, passage)]


@given(st.text("ab", max_size=2), texts)
def test_windows_leave_out_no_token(whole, query, text):
    a, b = encoded([(query, text)], whole)
    found, seen = WINDOWS.of_texts(sentence_marks(whole), a, b).b, np.zeros(b.lengths[0], int)
    for start, length in zip(found.starts, found.lengths, strict=True):
        seen[start : start + length] += 1
    assert seen.all()
    assert found.lengths.max() <= (WINDOWS.size if len(found) == 1 else WINDOWS.size // 2)


def test_boilerplate_goes_by_whole_sentences_and_only_if_it_is_long(whole):
    hello, bye = "the man sings . the cat sings .", "red door ."
    a, b = "the dog eats bread .", "the dog rides ."
    assert excerpts(BOILERPLATE, whole, f"{hello} {a} {bye}", f"{hello} {b} {bye}") == [(a, b)]
    assert excerpts(BOILERPLATE, whole, f"{a} {bye}", f"{b} {bye}") == [
        (f"{a} {bye}", f"{b} {bye}")
    ]
    assert excerpts(BOILERPLATE, whole, f"{hello} {a}", f"{hello} {a}") == [(a, a)]
    assert excerpts(BOILERPLATE, whole, f"{hello} {a}", f"{hello} {a} {b}") == [(a, f"{a} {b}")]


@given(alike)
def test_boilerplate_is_the_same_in_either_order(whole, pair):
    ((a, b),) = excerpts(BOILERPLATE, whole, *pair)
    assert excerpts(BOILERPLATE, whole, *pair[::-1]) == [(b, a)]


def in_onnx(function):
    xp = OnnxArrays(op := GraphBuilder("test"))
    outputs = [(value.name, TensorProto.INT32, None) for value in function(xp, Value(xp, "ids"))]
    graph = op.graph([("ids", TensorProto.INT32, [None, None])], outputs)
    session = open_session(as_model(graph, {}).SerializeToString())
    return lambda ids: session.run(None, {"ids": ids})


@pytest.mark.parametrize("name", ["windows", "boilerplate", "texts", "pairs"])
def test_numpy_keras_and_onnx_agree(whole, name):
    marks, rule = sentence_marks(whole).astype("int32"), WINDOWS if name[0] == "w" else BOILERPLATE

    def function(xp, ids):
        if name == "texts":
            return [Frame(12, [90, 91], 92).around_texts(xp, ids)]
        if name == "pairs":
            return Frame(16, [90], 92, [93, 94]).around_pairs(xp, ids, symmetric=True)
        table = xp.integers(marks) if isinstance(xp, OnnxArrays) else marks
        return rule.of_ids(xp, table, *xp.split(ids, 2))

    run_onnx = in_onnx(function)

    @settings(max_examples=15)
    @given(batches)
    def agree(pairs):
        expected = function(np, ids := stacked(pairs, whole))
        for other in (function(ops, ids), run_onnx(ids)):
            for ours, theirs in zip(expected, other, strict=True):
                np.testing.assert_array_equal(ours, theirs)
        if name in ("windows", "boilerplate"):
            found = rule.of_texts(marks, *encoded(pairs, whole))
            rows, width = np.arange(len(found.owners)), expected[0].shape[1]
            np.testing.assert_array_equal(found.a.padded(rows, width), expected[0])
            np.testing.assert_array_equal(found.b.padded(rows, width), expected[1])

    agree()


def test_a_text_that_is_too_long_gets_a_frame_for_each_block():
    frame, ids = Frame(5, [8], 9), np.array([[1, 2, 3, 4], [5, 0, 0, 0]])
    framed = frame.around_texts(np, ids)
    assert framed.tolist() == [[8, 1, 2, 3, 9, 8, 4, 9, 0, 0], [8, 5, 9, 0, 0, 0, 0, 0, 0, 0]]
    assert (frame.framed_width(4), frame.framed_length(4)) == (10, 8)
    assert framed[0, frame.places(4)].tolist() == [1, 2, 3, 4]


@given(batches, st.booleans())
def test_joining_pairs_loses_no_token(whole, pairs, symmetric):
    frame, ids = Frame(16, [900], 902, [901]), stacked(pairs, whole)
    joined = frame.around_pairs(np, ids, symmetric)
    np.testing.assert_array_equal(joined.ids.ravel()[joined.places] * (ids > 0), ids)
    assert np.sum((joined.ids > 0) & (joined.ids < 900)) == np.count_nonzero(ids)
    assert np.sum(joined.ids == 900) == np.sum(joined.ids == 902)
    swapped = frame.around_pairs(np, np.roll(ids, len(pairs), axis=0), symmetric)
    assert not symmetric or np.array_equal(swapped.ids, joined.ids)
