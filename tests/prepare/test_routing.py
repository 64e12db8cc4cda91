import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.prepare import Settings, prepare, read_sources
from keras_mpcnn.prepare.routing import routing_of
from tests.support import clustered_texts, write_csv

INTENT_OF = clustered_texts(30, 10)


def table(rows):
    return [{"text": text, "intent": intent} for text, intent in rows]


def test_every_intent_is_trained_on_and_dev_texts_are_not(vectors):
    rows = [*INTENT_OF.items(), ("a rare one", "rare"), ("the rare one", "rare")]
    intent_of = dict(rows)
    prepared = prepare(read_sources(table(rows)), Settings(vectors=str(vectors)))
    train, dev, held = prepared.train.pairs, prepared.dev.pairs, set(prepared.routing.dev.texts)
    assert {intent_of[text] for text in train.text_a} == set(intent_of.values())
    assert len(held) == 50
    assert set(dev.text_a) == held
    assert held.isdisjoint([*train.text_a, *train.text_b, *dev.text_b])
    for pairs in (train, dev):
        same = [
            intent_of[a] == intent_of[b] for a, b in zip(pairs.text_a, pairs.text_b, strict=True)
        ]
        assert list(pairs.labels) == same

    cosines = prepared.start.static_baseline.cosines
    misses = cosines(prepared.train.a, prepared.train.b)[np.array(train.labels) == 0]
    by_chance = cosines(prepared.train.a, prepared.train.a.take(np.arange(len(train))[::-1]))
    assert misses.mean() > by_chance.mean() + 0.1


def test_small_clusters_are_duplicates_and_not_intents():
    assert routing_of(read_sources(table(clustered_texts(30, 4).items())), 0.1) is None


def test_repeated_texts_are_counted_and_reach_one_side_only(capsys):
    rows = [*INTENT_OF.items(), *((text.upper(), intent) for text, intent in INTENT_OF.items())]
    routing = routing_of(read_sources(table(rows)), 0.1)
    assert f"{len(INTENT_OF)} texts are empty or repeated" in capsys.readouterr().err
    assert len(routing.train) + len(routing.dev) == len(INTENT_OF)


@pytest.mark.parametrize("size", [4, 10])
def test_a_named_label_is_not_said_to_be_missing(size, vectors, capsys):
    rows = [{"body": text, "queue": queue} for text, queue in clustered_texts(30, size).items()]
    found = Matcher(vectors=vectors).check(rows, label="queue")
    said = capsys.readouterr().err
    assert 'texts with the same "queue" are taken to match' in said
    assert "no labels" not in said + str(found["warnings"])


def test_the_columns_of_the_text_can_be_named(mpcnn, vectors, tmp_path):
    rows = [(*text.split(" ", 1), intent) for text, intent in clustered_texts(6, 6).items()]
    path = write_csv(tmp_path / "mails.csv", rows, ["Betreff", "Inhalt", "Art"])
    flags = ["--text", "Betreff,Inhalt", "--label", "Art", "--vectors", vectors, "--json"]
    columns = mpcnn("data", "check", path, *flags).json["columns"]
    assert (columns["text_a"], columns["group"]) == (["Betreff", "Inhalt"], "Art")
