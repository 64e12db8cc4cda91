import tracemalloc

import pytest

from keras_mpcnn.data import ReadOptions, read_texts, stream_pairs
from keras_mpcnn.errors import InputError


def test_cells_come_unchanged_whatever_the_labels(saved):
    path = saved("id,a,b,rater_1,rater_2\n007, x ,y,hgih,1\n008,,w\n")
    with stream_pairs(path, ReadOptions(label="absent")) as stream:
        assert stream.header == ["id", "a", "b", "rater_1", "rater_2"]
        assert list(stream) == [
            (["007", " x ", "y", "hgih", "1"], "x", "y"),
            (["008", "", "w", "", ""], "", "w"),
        ]


def test_a_bad_row_stops_the_stream_or_is_counted(samples, said):
    path = samples / "refused/short-row.csv"
    with pytest.raises(InputError, match="line 5"), stream_pairs(path) as stream:
        list(stream)
    with stream_pairs(path, ReadOptions(skip_bad_rows=True)) as stream:
        assert len(list(stream)) == 7
    assert "skipped 1 bad row" in said()


@pytest.mark.parametrize("row", ["Where is it?,{}\n", '{{"a": "Where?", "b": "{}"}}\n'])
@pytest.mark.parametrize("word", ["sent ", "envoyé "])
def test_neither_the_file_nor_its_rows_are_held(row, word, saved):
    path = saved(row.format(word * 400) * 15_000)
    assert path.stat().st_size > 30e6
    tracemalloc.start()
    try:
        with stream_pairs(path) as stream:
            rows = sum(1 for _ in stream)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert rows == 15_000
    assert peak < 20e6  # the first rows and the first 4 million characters tell the format


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_on_the_last_line_of_a_large_file_is_found(encoding, tmp_path):
    path, rows = tmp_path / "pairs.csv", ("Where is it?," + "sent " * 400 + "\n") * 1000
    path.write_text(f"{rows}Where is it?,At the café\n", encoding=encoding)
    with stream_pairs(path) as stream:
        assert list(stream)[-1][2] == "At the café"


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("texts.txt", 'text, "one"\r\n\r\nNA\r\n', None),
        ("texts.csv", 'Text\n"text, ""one"""\nNA\n', None),
        ("texts.csv", 'id,subject\n1,"text, ""one"""\n2,NA\n', None),
        ("texts.tsv", 'title\tbody\nx\ttext, "one"\ny\tNA\n', "body"),
        ("texts.json", '["text, \\"one\\"", "NA"]', None),
    ],
)
def test_lists_of_texts(name, content, column, saved):
    assert read_texts(saved(content, name), column).texts == ['text, "one"', "NA"]


def test_blank_lines_among_texts_are_counted(saved, said):
    assert read_texts(saved("one\n\ntwo\n", "texts.txt")).texts == ["one", "two"]
    assert "blank lines left out: 1" in said()


def test_two_columns_of_texts_need_an_option(samples):
    with pytest.raises(InputError, match=r'"sentence1" and "sentence2".*\nPass text= '):
        read_texts(samples / "same/clean.csv")


def test_a_stream_with_every_row_skipped_is_an_error(saved):
    path, options = saved("text_a,text_b,n\nx,y,1,2\n"), ReadOptions(skip_bad_rows=True)
    for data in (path, {"text_a": [b"x"], "text_b": ["y"]}):
        with pytest.raises(InputError, match="every row is bad"), stream_pairs(data, options) as s:
            next(iter(s))


def test_the_warning_of_empty_texts_counts_rows(samples, said):
    with stream_pairs(samples / "cases/empty-pair.csv") as stream:
        assert len(list(stream)) == 3
    assert "line 2: a text is empty (2 rows in all)" in said()
