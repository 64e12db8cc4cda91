"""A small fixed training with the default vectors, on pairs that are nothing like its own."""

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.data.demo import demo_splits
from keras_mpcnn.tasks.metrics import calibration_error

pytestmark = pytest.mark.slow

APART = [
    ("How do I bake sourdough?", "Which planet has the most moons?"),
    ("The violin needs new strings", "Our goats escaped again"),
    ("Invoice 7731 is overdue", "Invoice 7713 is overdue"),
    ("Kestrel pump KP-220", "Kestrel pump KP-2200"),
    ("Fenwick Florist Bristol", "Bristol"),
    ("Die Heizung funktioniert nicht", "Wann beginnt das Konzert heute?"),
    ("La nevera hace mucho ruido", "¿Cuándo empieza la película?"),
    ("Сколько стоит билет?", "Кошка спит на диване"),
    ("今天天气很好", "我想换一个房间"),
    ("오늘 날씨가 좋네요", "방을 바꾸고 싶어요"),
    ("🎉", "💀"),
]
DUPLICATES = [
    ("The violin needs new strings", "the violin needs new strings!"),
    ("Invoice 7731 is overdue", "my invoice 7731 is overdue"),
    ("Kestrel pump KP-220", "kestrel pump kp220"),
    ("Die Heizung funktioniert nicht", "die Heizung funktioniert nicht."),
    ("今天天气很好", "今天天气很好。"),
]


@pytest.fixture(scope="module")
def matcher(tmp_path_factory):
    splits, folder = demo_splits(), tmp_path_factory.mktemp("sanity") / "model"
    Matcher(task="classification", epochs=2).fit(splits.train, splits.dev, splits.test).save(folder)
    return Matcher.load(folder)


def test_the_training_has_not_got_worse(matcher):
    test = demo_splits().test
    assert matcher.metrics["test"]["accuracy"] > 0.69
    assert calibration_error(matcher.predict(test), np.equal(test.labels, "duplicate")) < 0.08


def test_unrelated_texts_and_other_numbers_do_not_match(matcher):
    assert dict(zip(APART, matcher.predict_labels(APART), strict=True)) == dict.fromkeys(
        APART, "different"
    )


def test_near_copies_are_duplicates_on_any_topic(matcher):
    assert [pair for pair in DUPLICATES if matcher.dedupe(pair) != [0, 0]] == []
    assert matcher.threshold <= matcher.thresholds["link"] < matcher.thresholds["dedupe"] < 1


def test_more_hits_do_not_spoil_the_first(matcher):
    """A text that has lost its first and last word looks for the whole one."""
    test, pairs = demo_splits().test, [*DUPLICATES]
    texts = sorted({*test.text_a, *test.text_b})
    pairs += [(" ".join(text.split()[1:-1]), text) for text in texts if len(text.split()) > 6]
    queries, corpus = [a for a, _ in pairs], [*texts, *(b for _, b in DUPLICATES)]

    def right_first(top_k):
        hits = zip(pairs, matcher.search(queries, corpus, top_k), strict=True)
        return np.mean([own[0]["text"] == wanted for (_, wanted), own in hits])

    assert right_first(50) > max(right_first(1) - 0.02, 0.6)
