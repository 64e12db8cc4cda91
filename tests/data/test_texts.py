import io
import sys

import pytest

from keras_mpcnn.data import read_texts

TEXTS = [
    "I forgot my password",
    "Where is my order?",
    "I have forgotten my password",
    "Cancel my account",
    "My order has not arrived",
]
LINES = "\n".join(TEXTS) + "\n"


@pytest.fixture
def piped(monkeypatch):
    def read(content, **options):
        data = content.encode() if isinstance(content, str) else content
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return read_texts("-", **options)

    return read


@pytest.mark.parametrize(
    "name",
    ["form-responses.csv", "one-column.csv", "title-above-column.csv", "unicode-text-table.txt"],
)
def test_headers_and_titles_are_not_texts(name, samples, piped):
    path = samples / "cases" / name
    assert read_texts(path).texts == TEXTS
    assert piped(path.read_bytes()).texts == TEXTS


@pytest.mark.parametrize(
    "top",
    [
        "Description\n",
        "Open tickets in March\nbody\n",
        "Open tickets in March\nExported on Monday\n\nSupport ticket text\n",
        "# made by a script\ncustomer_msg\n",
        "Anliegen\n",
        "0\n",
        "Tickets export\nCustomer question\n",
        "Open tickets in March\n\n",
        "Open tickets in March,,\n,,\ntext,,\n",
    ],
)
def test_more_tops_of_one_column(top, saved):
    body = LINES.replace("\n", ",,\n") if ",," in top else LINES
    assert read_texts(saved(top + body)).texts == TEXTS


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Sent by,Tell us what went wrong.", "ann@example.com"),
        ("Submitted at,What can we help you with today?", "2026/03/01 9:00:00 AM GMT+1"),
        ("Rating,What would you like to tell us?", "4"),
        ("Ticket #,What did the customer ask for?", "T-1041"),
    ],
)
def test_a_long_header_above_dates_addresses_or_codes(header, cell, saved):
    rows = [f"{cell.replace('41', str(row))},{text}" for row, text in enumerate(TEXTS)]
    assert read_texts(saved("\n".join([header, *rows]))).texts == TEXTS


@pytest.mark.parametrize(
    ("name", "first", "is_header"),
    [
        ("a.csv", "Refund please", True),
        ("a.csv", "What would you like to ask us?", False),
        ("a.txt", "Billing question", False),
        ("a.txt", "Anliegen", False),
        ("a.txt", "Feedback", False),
        ("a.txt", "text", False),
    ],
)
def test_a_doubt_is_named_and_an_option_settles_it(name, first, is_header, saved, said):
    path = saved(f"{first}\n{LINES}", name)
    assert read_texts(path).texts == [first] * (not is_header) + TEXTS
    warning = said().partition("Warning")[2]
    assert first in warning and "header=True" in warning and "header=False" in warning
    assert read_texts(path, header=True).texts == TEXTS
    assert read_texts(path, header=False).texts == [first, *TEXTS]
    assert "Warning" not in said()


def test_bare_commas_belong_to_the_texts(samples, piped):
    path = samples / "cases/bare-commas.csv"
    whole = path.read_text().splitlines()[1:]
    assert read_texts(path).texts == read_texts(path, "text").texts == whole
    assert piped(path.read_bytes()).texts == whole


@pytest.mark.parametrize("name", ["texts.txt", "texts.csv"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, I forgot my password", "Hi, where is my order?", "Thanks, that is all"],
        ["I was charged 1,000 twice", "Send back my 2,500 now", "Why 3,200 and not less"],
        ["iPhone 14, 128GB", "Pixel 8, 256GB", "Galaxy S23, 512GB"],
        ["It broke; what do I do", "It is late; where is it", "It is wrong; fix it"],
        ['"Stop" is what it says', 'It says "go", then stops', "No quotes at all"],
    ],
)
def test_lines_of_prose_are_not_split(name, lines, saved):
    assert read_texts(saved("\n".join(lines), name)).texts == lines


@pytest.mark.parametrize(
    "lines",
    [
        ["title", "author", "year"],
        [*TEXTS[:3], "Question", *TEXTS[3:]],
        ['["urgent"] my order', "Where is it"],
        ["{} is empty"],
    ],
)
def test_lines_that_look_like_a_header_or_like_json(lines, saved, said):
    texts = read_texts(saved("\n".join(lines), "texts.txt"))
    assert (texts.texts, texts.is_table) == (lines, False)
    assert "Warning" not in said()


@pytest.mark.parametrize(
    "content",
    [
        'id,body\n1,"Hi, there"\n2,Cancel it\n',
        'id, body\n1, "Hi, there"\n2, Cancel it\n',
        'text\n"Hi, there"\nCancel it\n',
        '```csv\nid,body\n1,"Hi, there"\n2,Cancel it\n```\n',
        'Report\n""\nCustomer question\n"Hi, there"\nCancel it\n',
        "1;Hi, there\n2;Cancel it\n",
        '{"id": 1, "body": "Hi, there"}\n{"id": 2, "body": "Cancel it"}\n',
        '["Hi, there", "Cancel it"]',
    ],
)
def test_any_table_on_standard_input(content, piped):
    assert piped(content).texts == ["Hi, there", "Cancel it"]


def test_a_workbook_on_standard_input(samples, piped):
    assert piped((samples / "cases/tickets.xlsx").read_bytes()).texts[0] == TEXTS[0]


def test_blank_rows_in_a_single_column_are_counted(saved, said):
    assert read_texts(saved('Tickets\n\ntext\nOne text\n""\nThe next\n\n')).texts[1] == "The next"
    assert "blank rows left out: 1" in said()


@pytest.mark.parametrize("top", ["Tickets export\nCustomer question\n", "What went wrong?\n"])
def test_passing_header_loses_no_text_above_a_blank_row(top, saved):
    path = saved(top + LINES.replace("Cancel", "\nCancel"))
    assert read_texts(path, header=True).texts == TEXTS


def test_a_txt_list_has_a_header_only_if_the_user_says_so(samples):
    path = samples / "faults/menu.txt"
    lines = path.read_text().splitlines()
    assert read_texts(path, remembered="Feedback").texts == lines
    assert read_texts(path, header=True).texts == read_texts(path, "Feedback").texts == lines[1:]
