import io

import pandas as pd
import pytest

from keras_mpcnn.data import ReadOptions, read_pairs, read_split, read_texts, stream_pairs
from keras_mpcnn.data.reading import read_pairs_or_texts
from keras_mpcnn.errors import InputError, command_line

PAIRS = """left_title,left_maker,left_price,right_title,right_maker,right_price,label
photo editor deluxe 7, Acme Soft ,49.95,deluxe photo editor v7,,45.5,1
tax helper for home,,19.5,home tax helper 2,Brightware,20.25,0
"""
PRODUCTS = "id,title,maker,price\nA1,photo editor deluxe 7,Acme Soft,49.95\nA2,tax helper,,19.5\n"
LEFT = ["left_title", "left_maker", "left_price"]
RIGHT = ["right_title", "right_maker", "right_price"]
JOINED = ["photo editor deluxe 7 Acme Soft 49.95", "tax helper for home 19.5"]
REMEMBERED = {"text_a": LEFT, "text_b": RIGHT, "label": "label", "group": None}


@pytest.mark.parametrize("columns", [LEFT, ",".join(LEFT), ", ".join(LEFT), "1,2,3", (1, 2, 3)])
def test_cells_are_joined_and_missing_ones_left_out(columns, saved, said):
    for data in (saved(PAIRS), pd.read_csv(io.StringIO(PAIRS))):
        pairs = read_pairs(data, text_a=columns, text_b=RIGHT)
        assert pairs.text_a == JOINED
        assert pairs.text_b == ["deluxe photo editor v7 45.5", "home tax helper 2 Brightware 20.25"]
        assert pairs.columns == REMEMBERED
    assert "Warning" not in said()


def test_a_column_with_exactly_that_name_wins(saved):
    path = saved('a,b,"a,b",a_b\none,two,three,four\n')
    assert read_texts(path, "a,b").texts == ["three"]
    assert read_texts(path, "b,a").texts == ["two one"]
    assert read_texts(saved("a,b,a_b\none,two,four\n"), "a,b").texts == ["one two"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("left_title,nope", 'text_a="nope" is not'),
        ([], "is an empty list"),
        ("1,left_title", "names a column twice"),
        ([1, 4], 'are both "right_title"'),
    ],
)
def test_bad_lists_of_columns(columns, message, saved):
    with pytest.raises(InputError, match=message):
        read_pairs(saved(PAIRS), text_a=columns, text_b=RIGHT)


def test_unused_columns_of_text_are_named_with_the_way_out(saved, said):
    with command_line():
        assert read_pairs(saved(PAIRS)).columns["text_a"] == "left_title"
    warning = said().partition("Warning")[2]
    assert '"left_maker" and "right_maker" is not used' in warning
    assert f"--text-a {','.join(LEFT)} --text-b {','.join(RIGHT)}" in warning

    read_texts(saved(PRODUCTS), "title")
    assert said().endswith('text = "title" ("maker" not used)\n')


def test_a_price_is_not_taken_for_the_label(saved):
    assert read_pairs(pd.read_csv(io.StringIO(PAIRS)).drop(columns="label")).labels is None


def test_remembered_columns_come_after_the_users_and_before_detection(saved):
    options = ReadOptions(remembered=REMEMBERED)
    assert read_split(saved(PAIRS), "test", options).text_a == JOINED
    with stream_pairs(saved(PAIRS), options) as rows:
        assert [a for _, a, _ in rows] == JOINED
    named = read_split(saved(PAIRS), "test", ReadOptions("left_maker", remembered=REMEMBERED))
    assert (named.columns["text_a"], named.columns["text_b"]) == ("left_maker", "right_title")
    lacking = saved(PAIRS.replace("right_maker", "brand"))
    with pytest.raises(InputError, match=r'it lacks "right_maker", .*\n.* text_a= and text_b='):
        read_split(lacking, "test", options)
    assert read_split(saved("a,b\nOne,Two\n"), "test", options).text_b == ["Two"]


def test_the_numbered_columns_of_a_file_with_no_header_are_not_remembered(saved):
    options = ReadOptions(remembered={"text_a": "column_2", "text_b": "column_3"})
    assert read_split(saved("It rains.,It is wet.,1\n"), "test", options).text_a == ["It rains."]


@pytest.mark.parametrize("remembered", [LEFT, ["title_b", "maker_b", "price_b"]])
def test_single_texts_find_remembered_columns_without_their_side(remembered, saved):
    for data in (saved(PRODUCTS), pd.read_csv(io.StringIO(PRODUCTS))):
        texts = read_texts(data, remembered=remembered, keep_cells=True)
        assert texts.texts == [JOINED[0], "tax helper 19.5"]
        assert texts.columns["text_a"] == ["title", "maker", "price"]
        assert (texts.is_table, texts.text_positions) == (True, (1, 2, 3))
        assert (texts.header[0], texts.cells[1][0]) == ("id", "A2")


@pytest.mark.parametrize(
    "options",
    [
        ReadOptions(label="kind"),
        ReadOptions(group="kind"),
        ReadOptions("text", label="kind"),
        ReadOptions(remembered={"text_a": "text", "text_b": None, "group": "kind"}),
    ],
)
def test_the_label_of_single_texts_is_their_cluster(options, saved):
    path = saved("text,kind\nI lost my card,card\nWhere is my card,card\nChange my PIN,pin\n")
    assert read_pairs_or_texts(path, options, needs_clusters=True).clusters == ["card"] * 2 + [
        "pin"
    ]
