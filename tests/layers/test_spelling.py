"""The spelling perspective, against a slow twin that works on the texts themselves."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest

from keras_mpcnn import layers
from keras_mpcnn.layers.match_rules import differ_in_a_code, judged_by_spelling
from keras_mpcnn.text.encoded import EncodedTexts
from tests.support import WORDS


@pytest.fixture(scope="module")
def spelling(tokenizer):
    """From pairs of texts to the layer's output for them."""
    tokenizer = replace(tokenizer, hashes_characters=True, unknown_rows=1024, max_tokens=128)
    layer, embedding = layers.Spelling(tokenizer.size), layers.TokenEmbedding(tokenizer.size, 2)
    layer.adapt(tokenizer.spellings())

    def run(pairs):
        texts = EncodedTexts.of([pair[side] for side in (0, 1) for pair in pairs], tokenizer)
        output = layer(embedding(texts.padded(np.arange(len(texts)))))
        return {name: np.asarray(values) for name, values in output.items()}

    return run


def missed_letters(text, other):
    """Each word's length, times the share of its runs that the other text lacks."""
    words, stream = text.lower().split(), re.sub(r"\W", "", other.lower())
    runs = [[word[at : at + 3] for at in range(len(word) - 2)] for word in words]
    return sum(
        len(w) * np.mean([r not in stream for r in own]) for w, own in zip(words, runs, strict=True)
    )


def test_it_misses_the_runs_that_the_other_text_lacks(spelling):
    draw = random.Random(0)

    def word():
        code = "".join(draw.choices("abn4821", k=draw.randint(3, 9)))
        return draw.choice([code, code, draw.choice(WORDS[2:20]) + "ing"])

    def respelled(text):
        return "".join(
            c + draw.choice(["", "", "", "", "", " ", ".", "-"]) for c in text if c != " "
        )

    firsts = [" ".join(word() for _ in range(draw.randint(1, 3))) for _ in range(300)]
    pairs = [(a, respelled(f"{word()} {a[draw.randint(0, 6) :]}".upper())) for a in firsts]
    found = spelling(pairs)["totals"][: len(pairs), 1]
    expected = np.array([missed_letters(*pair) for pair in pairs])
    assert 0.1 < np.mean(expected == 0) < 0.5
    assert (found < expected + 1e-2).all()
    assert np.mean(np.abs(found - expected) < 1e-2) > 0.95  # two runs may share a hash


@pytest.mark.parametrize(
    ("a", "b", "differ"),
    [
        ("NV-32L400", "nv32l400", False),
        ("128 GB", "128gb", False),
        ("order 1,000", "order 1000", False),
        ("order 48213", "order 48213 of 2 May", False),
        ("order 48213", "my order", False),
        ("nv32l400", "nv32l500", True),
        ("order 48213", "order 48231", True),
        ("order 1000", "order 10000", True),
        ("order 4821", "order 48213", True),
        ("phone 14", "phone 15", True),
        ("AB-4411", "AC-4411", True),
    ],
)
def test_codes(spelling, a, b, differ):
    signs = np.asarray(differ_in_a_code(spelling([(a, b), (b, a)])["totals"]))
    assert (signs > 0).ravel().tolist() == [differ, differ]


@pytest.mark.parametrize(
    ("text", "mistyped", "other"),
    [
        (
            "パスワードを変更したいのですが",
            "パスワードを変更したいですが",
            "領収書を送ってください",
        ),
        ("ฉันต้องการเปลี่ยนที่อยู่", "ฉันต้องการเปลี่ยนที่อยุ่", "สินค้ายังไม่มาถึงเลย"),
        ("გამარჯობა როგორ ხართ", "გამარჯობა როგორ ხარ", "სად არის ჩემი შეკვეთა"),
        ("주소를 변경하고 싶습니다", "주소를 변경하고 싶어요", "영수증을 보내 주세요"),
    ],
)
def test_it_reads_scripts_that_the_vocabulary_lacks(spelling, text, mistyped, other):
    totals = spelling([(text, mistyped), (text, other)])["totals"]
    near, far = np.ravel(judged_by_spelling(totals)[1])
    assert near > 0.65
    assert far < 0.25
