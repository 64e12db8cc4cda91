from dataclasses import replace

import pytest

from keras_mpcnn.report.explanation import group_into_words
from keras_mpcnn.report.page import shortened

FAMILY = "👨\u200d👩\u200d👧\u200d👦"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize(
    "words",
    [
        ["🇯🇵", "🇫🇷", "👍🏽", FAMILY, SCOTLAND, "1\ufe0f\u20e3", "❤\ufe0f"],
        ["I", "can't", "won’t", "rock'n'roll", "cafe\u0301"],
        ["لا", "يعمل", "कृपया", "می\u200cخواهم", "한국어"],
    ],
)
@pytest.mark.parametrize("kind", ["standard", "treebank"])
def test_words_and_graphemes_stay_whole(tokenizer, words, kind):
    text = " ".join(words)
    tokens = replace(tokenizer, kind=kind).encode_with_spans(text, 999)
    grouped = group_into_words(text, [token[1:] for token in tokens])
    assert grouped.words == words
    assert grouped.membership.sum(axis=0).tolist() == [1] * len(tokens)


def test_pieces_with_spaces_and_tokens_without_text():
    text = "🇯🇵🇫🇷 unreal 東京!"
    spans = [(0, 0), (0, 1), (1, 3), (3, 4), (4, 7), (7, 11), (11, 12), (12, 13), (13, 14), (0, 0)]
    grouped = group_into_words(text, spans)
    assert grouped.words == ["🇯🇵🇫🇷", "unreal", "東", "京"]
    assert grouped.gaps == ["", " ", " ", ""]
    assert grouped.membership.sum(axis=1).tolist() == [3, 2, 1, 1]
    assert (grouped.phrase(slice(5, 8)), grouped.phrase(slice(0, 1))) == ("unreal 東", "")


def test_shortening_cuts_no_grapheme():
    assert shortened(FAMILY * 3, 2) == f"{FAMILY * 2}…"
    assert shortened(FAMILY * 2, 2) == FAMILY * 2
