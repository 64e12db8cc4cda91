import csv

import pytest

from keras_mpcnn.data import Pairs, ReadOptions, read_pairs, read_texts
from keras_mpcnn.data.reading import read_labelled, read_pairs_or_texts, read_unlabelled
from keras_mpcnn.errors import InputError

INTENTS = ["refund", "password", "delivery"] * 4
VALUES = {
    "A": [f"I need help with matter {row}" for row in range(12)],
    "B": [f"It came in by mail on day {row}" for row in range(12)],
    "intent": INTENTS,
    "number": [0, 1, 2] * 4,
    "spelled": [f"the customer asks about a {intent}" for intent in INTENTS],
    "binary": [0, 1] * 6,
    "channel": ["web", "mail"] * 6,
}


@pytest.fixture
def table(tmp_path):
    def save(header, kinds):
        with (path := tmp_path / "table.csv").open("w", newline="") as file:
            rows = zip(*map(VALUES.get, kinds.split()), strict=True)
            csv.writer(file).writerows([header.split(","), *rows])
        return path

    return save


def read(data, **options):
    return read_pairs_or_texts(data, ReadOptions(**options), needs_clusters=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("extra-column.csv", ["subject", "body"]),
        ("label-text.jsonl", "text"),
        ("intent-spelling.csv", "text"),
    ],
)
def test_texts_of_four_intents(name, text, samples):
    texts = read(samples / "faults" / name)
    assert (texts.columns["text_a"], len(texts), len(set(texts.clusters))) == (text, 24, 4)


@pytest.mark.parametrize(
    ("header", "kinds", "options", "text", "cluster"),
    [
        ("Betreff,Inhalt,intent", "A B intent", {}, ["Betreff", "Inhalt"], "intent"),
        ("subject,body,via,intent", "A B channel intent", {}, ["subject", "body"], "intent"),
        ("subject,body,category", "A B intent", {}, ["subject", "body"], "category"),
        ("subject,body,kind", "A B intent", {"label": "kind"}, ["subject", "body"], "kind"),
        ("subject,body,intent", "A B intent", {"text": "body"}, "body", "intent"),
        ("x,z,Art", "A B intent", {"text": "z,x", "label": "Art"}, ["z", "x"], "Art"),
        ("text,label", "A number", {}, "text", "label"),
        ("Anfrage,target,Sinn", "A number spelled", {}, "Anfrage", "target"),
        ("question,answer,intent", "A spelled intent", {}, "question", "intent"),
        ("text,intent,intent_id,label", "A intent number number", {}, "text", "intent"),
    ],
)
def test_one_text_and_its_class(header, kinds, options, text, cluster, table):
    texts = read(table(header, kinds), **options)
    assert (texts.columns["text_a"], texts.columns["group"]) == (text, cluster)
    assert len(set(texts.clusters)) == 3


@pytest.mark.parametrize(
    ("header", "kinds", "label"),
    [
        ("old,new,label", "A B intent", "label"),
        ("source,target,label", "A B intent", "label"),
        ("query,title,label", "A B intent", "label"),
        ("title,description,label", "A B binary", "label"),
        ("old,new,label,meaning", "A B number spelled", "label"),
        ("old,new,topic,label", "A B intent binary", "label"),
        ("old,new,group", "A B intent", None),
        ("question,answer,topic", "A B intent", None),
    ],
)
def test_pairs_stay_pairs(header, kinds, label, table):
    pairs = read(table(header, kinds))
    assert (pairs.text_a, pairs.text_b) == (VALUES["A"], VALUES["B"])
    assert pairs.columns["label"] == label


@pytest.mark.parametrize(
    ("header", "kinds", "options", "message"),
    [
        ("old,new,topic,same", "A B intent binary", {}, "could each be the label"),
        ("text,label", "A binary", {}, "pass label= with their class"),
        ("subject,body", "A B", {"text": "subject,body"}, "pass label= with their class"),
        ("subject,intent", "A intent", {"text": "body"}, 'text="body" is not'),
    ],
)
def test_what_the_table_leaves_open(header, kinds, options, message, table):
    with pytest.raises(InputError, match=message):
        read(table(header, kinds), **options)


def test_text_names_both_sides_of_a_pair(table):
    path = table("right_title,left_title,left_via,right_via,label", "B A channel channel binary")
    for pairs in (read(path, text="title,via"), read_pairs(path, text=["title", "via"])):
        assert pairs.columns["text_a"] == ["left_title", "left_via"]
        assert pairs.text_b[0] == "It came in by mail on day 0 web"


def test_two_files_may_spell_an_intent_differently():
    first, second = ([{"text": "hi", "intent": name}] for name in ("Lost card", "lost_card"))
    assert read(first).clusters == read(second).clusters


def test_later_tables_are_read_as_the_training_data_was(table):
    options = ReadOptions(remembered={"text_a": ["x", "z"], "text_b": None, "group": "Art"})
    joined = [f"{a} {b}" for a, b in zip(VALUES["A"], VALUES["B"], strict=True)]
    assert read_labelled(table("z,x,Art", "B A intent"), "test", options).texts == joined
    assert read_unlabelled(table("z,x", "B A"), options).texts == joined
    assert isinstance(read_labelled(table("a,b,label", "A B binary"), "test", options), Pairs)
    with pytest.raises(InputError, match='it lacks "z"'):
        read_labelled(table("x,Art", "A intent"), "test", options)


@pytest.mark.parametrize("header", ["title,price", "left_title,price"])
def test_a_table_that_lacks_one_of_the_models_columns(header, table):
    path, remembered = table(header, "A number"), ["left_title", "left_maker"]
    with pytest.raises(InputError, match=r'it lacks "(left_)?maker", .*\n.* with text='):
        read_texts(path, remembered=remembered)
    assert read_texts(path, 1, remembered=remembered).texts == VALUES["A"]


def test_a_list_has_no_columns_to_lack(saved):
    for data in (saved("one\ntwo\n", "list.txt"), {7: "one", 8: "two"}, ["one", "two"]):
        assert read_texts(data, remembered=["title", "text"]).texts == ["one", "two"]
