import pytest

from keras_mpcnn.data import read_pairs
from keras_mpcnn.errors import InputError

VALUES = {
    "A": ["Where is my parcel?"] * 3 + ["Can I pay by card?"] * 3,
    "B": [f"It leaves the depot in {days} days" for days in range(6)],
    "prose": [f"Checked again on day {day} of the month" for day in range(6)],
    "grade": ["0", "5", "3", "1", "4", "2"],
    "class": ["same", "not the same"] * 3,
    "count": ["1", "2", "3", "4", "5", "6"],
    "code": [f"T-{number}" for number in range(6)],
    "query": ["q1"] * 3 + ["q2"] * 3,
    "date": [f"2024-01-0{day}" for day in range(1, 7)],
    "day": [f"{day} Jan 2024" for day in range(1, 7)],
    "blank": [""] * 6,
}


def table(header, kinds):
    rows = zip(*(VALUES[kind] for kind in kinds.split()), strict=True)
    return "\n".join([header, *map(",".join, rows)]).lstrip()


@pytest.mark.parametrize(
    ("header", "kinds", "chosen"),
    [
        ("Sentence B,Sentence A,Y", "B A grade", "Sentence A,Sentence B,Y"),
        ("answer,question,qid,label", "B A query class", "question,answer,label,qid"),
        ("question_id,question,answer", "code A B", "question,answer"),
        ("id,Anfrage,Antwort,Urteil", "grade A B class", "Anfrage,Antwort,Urteil"),
        ("ticket,old,new,verdict,when", "code A B class date", "old,new,verdict"),
        ("old,new,opened", "A B day", "old,new"),
        ("old,new,notes,stars", "A B prose grade", "old,new,stars"),
        ("source,target,verdict", "A B class", "source,target,verdict"),
        ("premise,hypothesis,words,score", "A B count grade", "premise,hypothesis,score"),
        ("text_a,text_b,score,label", "A B grade class", "text_a,text_b,label"),
        ("text_a,text_b,label,group", "A B blank blank", "text_a,text_b"),
        ("Original,Rewritten", "A B", "Original,Rewritten"),
        ("", "A B", "column_1,column_2"),
        ("", "count A B", "column_2,column_3"),
        ("", "grade A B", "column_2,column_3,column_1"),
        ("", "code class A B", "column_3,column_4,column_2"),
    ],
)
def test_detection(header, kinds, chosen, saved):
    pairs = read_pairs(saved(table(header, kinds)))
    assert ",".join(filter(None, pairs.columns.values())) == chosen
    assert (pairs.text_a, pairs.text_b) == (VALUES["A"], VALUES["B"])
    assert (pairs.labels is None) == (pairs.columns["label"] is None)


def test_options_take_a_name_in_any_case_or_a_number(saved):
    path = saved(table("anchor,old,new,R 1,R 2", "A B prose grade count"))
    with pytest.raises(InputError, match=r'"old" and "new" could each.*\nPass text_b='):
        read_pairs(path)
    pairs = read_pairs(path, text_b="3", label="r_2", group=1)
    assert list(pairs.columns.values()) == ["anchor", "new", "R 2", "anchor"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "rating"}, 'label="rating" is not .* "a", "b" and "label"'),
        ({"text_a": 0}, "a number from 1 to 3"),
        ({"text_a": "b", "text_b": 2}, 'text_a= and text_b= are both "b"'),
    ],
)
def test_wrong_options(options, message, saved):
    with pytest.raises(InputError, match=message):
        read_pairs(saved(table("a,b,label", "A B grade")), **options)


def test_an_id_is_never_a_text(saved):
    with pytest.raises(InputError, match="too few columns of text"):
        read_pairs(saved(table("ticket,subject,label", "code A grade")))


def test_a_mistyped_first_label_is_not_taken_for_a_header(saved):
    with pytest.raises(InputError, match='line 1: the label "O" is not a number'):
        read_pairs(saved(table("", "A B grade").replace(",0\n", ",O\n")))


def test_texts_that_look_like_values_stay_texts(saved):
    pairs = read_pairs(saved("a,b,label\nNA,007,1\nnull,1.10,0\nTRUE,nan,1\n"))
    assert (pairs.text_a, pairs.text_b) == (["NA", "null", "TRUE"], ["007", "1.10", "nan"])
