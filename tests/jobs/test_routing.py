import random

import numpy as np
import pytest

from keras_mpcnn import Matcher
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.jobs.routing import RoutingJob
from keras_mpcnn.jobs.sources import read_sources
from keras_mpcnn.prepare import Settings, prepare
from tests.support import SMALL, WORDS, clustered_texts, settings, write_csv

INTENT_OF = clustered_texts(30, 10)
KEYWORDS, FILLERS, STRANGERS = WORDS[:16], WORDS[16:36], WORDS[36:]


def table(rows):
    return [{"text": text, "intent": intent} for text, intent in rows]


def test_every_intent_is_trained_on_and_dev_texts_are_not(vectors):
    rows = [*INTENT_OF.items(), ("a rare one", "rare"), ("the rare one", "rare")]
    intent_of = dict(rows)
    prepared = prepare(read_sources(table(rows)), Settings(vectors=str(vectors)))
    train, dev, held = prepared.train.pairs, prepared.dev.pairs, set(prepared.job.intents.dev.texts)
    assert {intent_of[text] for text in train.text_a} == set(intent_of.values())
    assert len(held) == 50
    assert set(dev.text_a) == held
    assert held.isdisjoint([*train.text_a, *train.text_b, *dev.text_b])
    for pairs in (train, dev):
        same = [
            intent_of[a] == intent_of[b] for a, b in zip(pairs.text_a, pairs.text_b, strict=True)
        ]
        assert list(pairs.labels) == same

    cosines = front_end_of(prepared.start).word_embedder.cosines
    misses = cosines(prepared.train.a, prepared.train.b)[np.array(train.labels) == 0]
    by_chance = cosines(prepared.train.a, prepared.train.a.take(np.arange(len(train))[::-1]))
    assert misses.mean() > by_chance.mean() + 0.1


def test_small_clusters_are_duplicates_and_not_intents(vectors):
    sources = read_sources(table(clustered_texts(30, 4).items()))
    assert not isinstance(prepare(sources, Settings(vectors=str(vectors))).job, RoutingJob)


def test_repeated_texts_are_counted_and_reach_one_side_only(vectors, capsys):
    rows = [*INTENT_OF.items(), *((text.upper(), intent) for text, intent in INTENT_OF.items())]
    routing = prepare(read_sources(table(rows)), Settings(vectors=str(vectors))).job.intents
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


def requests(each, seed):
    """One word tells the intent and six tell nothing, which misleads a plain cosine."""
    draw = random.Random(seed)
    return [
        (" ".join([keyword, *draw.sample(FILLERS, 6)]), f"intent {number // 2}")
        for number, keyword in enumerate(KEYWORDS)
        for _ in range(each)
    ]


@pytest.mark.slow
def test_a_router_that_learns_new_intents_keeps_the_earlier_ones(vectors):
    examples, new = requests(15, 0), requests(10, 1)
    first = Matcher(vectors=vectors, epochs=1, folds=0, **SMALL).fit(table(examples[:180]))
    second = Matcher(epochs=1, folds=0).fit(table(examples[180:]), init=first)
    before, after = (
        own.evaluate(table(new[:120]), examples=table(examples[:180]))["metrics"]["top_1"]
        for own in (first, second)
    )
    assert after > before - 0.05 > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "source"), [("default", "vectors"), ("accurate", "bert")])
def test_routing_from_training_to_none_of_these(preset, source, request, mpcnn, tmp_path):
    new, model = requests(10, 1), tmp_path / "model"
    examples, test = (
        write_csv(tmp_path / name, rows, ["body", "queue"])
        for name, rows in (("examples.csv", requests(15, 0)), ("test.csv", new))
    )
    options = ["--preset", preset, "--vectors", request.getfixturevalue(source), *settings(SMALL)]
    options += ["--label", "queue", "--test", test, "--epochs", 4, "--set", "folds=0"]
    trained = mpcnn("train", examples, "--out", model, *options)
    assert "all 8 clusters" in trained.err
    assert "top_1" in trained.out
    assert "accuracy" not in trained.out

    measured = mpcnn("evaluate", model, test, "--examples", examples, "--json").json
    matcher = Matcher.load(model)
    assert measured["metrics"]["top_1"] == pytest.approx(matcher.metrics["test"]["top_1"], abs=0.01)
    assert measured["metrics"]["top_1"] > max(measured["baseline"]["top_1"], 0.9)
    assert "dev top_1" in repr(matcher)

    def linked(texts):
        return np.mean([link["row"] is not None for link in matcher.link(texts, examples)])

    draw = random.Random(0)
    assert linked([text for text, _ in new]) > 0.85
    assert linked([" ".join(draw.sample(STRANGERS, 4)) for _ in range(50)]) < 0.3
