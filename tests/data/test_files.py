import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter

from keras_mpcnn.data import read_pairs
from keras_mpcnn.errors import InputError

SAME = sorted((Path(__file__).parent / "samples/same").iterdir())


def zipped(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("path", SAME, ids=lambda path: path.name)
def test_a_file_as_people_save_it_gives_the_clean_rows(path, expected, saved, monkeypatch):
    assert read_pairs(path) == expected
    assert read_pairs(saved(gzip.compress(path.read_bytes()), "dossier été/no suffix")) == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert read_pairs("-") == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("typo-in-label.csv", 'line 7: the label "O.5" is not a number'),
        ("short-row.csv", "line 5: it has too few fields"),
        ("two-possible-labels.csv", '"rater_1" and "rater_2" could each be.*\nPass label='),
        ("header-only.csv", "there are no rows"),
        ("empty.csv", "there are no rows"),
        ("cut-off.jsonl", "line 8: it is not complete JSON"),
        ("lfs-pointer.csv", "Git LFS pointer"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, message, samples):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_pairs(samples / "refused" / name)


@pytest.mark.parametrize(
    ("name", "line"), [("typo-in-label.csv", 7), ("short-row.csv", 5), ("cut-off.jsonl", 8)]
)
def test_skipped_rows_are_counted(name, line, samples, expected, said):
    pairs = read_pairs(samples / "refused" / name, skip_bad_rows=True)
    assert pairs == expected.take(map(expected.text_a.index, pairs.text_a))
    assert len(pairs) == 7
    assert f"skipped 1 bad row. The first is line {line}" in said()


def test_one_line_announces_the_columns_and_a_foreign_encoding(samples, said):
    read_pairs(path := samples / "same/windows-1252.csv")
    columns = 'text_a = "sentence1", text_b = "sentence2", label = "score"'
    assert said() == f"{path}: 8 rows; {columns} (read as Windows-1252)\n"
    read_pairs(samples / "same/array.json")
    assert "read as" not in said()


@pytest.mark.parametrize("pack", [bz2.compress, lzma.compress, lambda data: zipped(pairs=data)])
def test_packed_files(pack, samples, saved, expected):
    assert read_pairs(saved(pack((samples / "same/clean.csv").read_bytes()))) == expected


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "values", "table"])
def test_json_as_pandas_writes_it(orient, expected, saved):
    frame = pd.DataFrame({"a": expected.text_a, "b": expected.text_b, "y": expected.labels})
    assert read_pairs(saved(frame.to_json(orient=orient), "pairs.json")) == expected


def test_parquet(expected, tmp_path):
    frame = pd.DataFrame({"x": expected.text_a, "z": expected.text_b, "w": expected.labels})
    frame.to_parquet(tmp_path / "pairs.parquet")
    assert read_pairs(tmp_path / "pairs.parquet") == expected


def test_a_workbook_gives_its_table_and_names_the_other_sheets(tmp_path, said):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Read me").write("A1", "Labels are in the next sheet")
        sheet = book.add_worksheet("Pairs")
        sheet.write_row("B3", ["text_a", "text_b", "label"])
        sheet.write_row("B4", ["007", 48213, True])
    pairs = read_pairs(tmp_path / "book.xlsx")
    assert (pairs.text_a, pairs.text_b, pairs.labels) == (["007"], ["48213"], ["true"])
    assert 'sheet "Pairs", and not "Read me"' in said()


@pytest.mark.parametrize(
    "content",
    [
        'sep=;\na;b\n"one, two";three\n',
        'a, b\n"one, two", "three"\n',
        "# made by a script, on Monday\n# rows: 1\ntext_a|text_b\none, two|three\n",
        'Exported:,2024-01-02,\n\ntext_a,text_b,\n"one, two",three,\n',
        '0,1\n"one, two",three\n',
        'a,b,notes\n"one, two",three\n',
    ],
)
def test_more_ways_to_write_one_row(content, saved):
    pairs = read_pairs(saved(content))
    assert (pairs.text_a, pairs.text_b, pairs.labels) == (["one, two"], ["three"], None)


def test_bare_quotes_that_pair_up_across_lines_merge_no_rows(saved):
    pairs = read_pairs(saved('a\tb\tlabel\n"Stop\tHalt\t1\nnow"\tat once\t0\n'))
    assert pairs.text_a == ['"Stop', 'now"']


def test_a_bare_quote_and_an_accent_far_down_the_file(saved):
    rows = "Where is it?\tIt was sent\t1\n" * 12_000
    last = '"The café, she said\tA naïve guess, at €40\t0\n'
    pairs = read_pairs(saved(f"a\tb\tlabel\n{rows}{last}".encode("cp1252")))
    assert (len(pairs), pairs.text_a[-1]) == (12_001, '"The café, she said')


def test_nul_padding_is_no_part_of_a_text(samples, saved, expected):
    padded = (samples / "same/clean.csv").read_bytes().replace(b"None", b"None\0")
    assert read_pairs(saved(padded)) == expected


def test_a_repeated_header_is_no_class(saved, said):
    assert read_pairs(saved("a,b,label\nx,y,yes\na,b,label\nz,w,no\n")).labels == ["yes", "no"]
    assert "line 3: the header comes again" in said()


def test_an_empty_text_is_kept_and_reported(saved, said):
    assert read_pairs(saved("a,b,label\nx,y,1\nz,,0\n")).text_b == ["y", ""]
    assert "line 3: a text is empty" in said()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b,label\n"x\ny",z,1\nu,v, w,0\nx,y,1\n', "line 4: it has too many fields"),
        ('"a","b","label"\n"x","y","1"\n"z","cut o', "line 3: a quote is not closed"),
        ("a,b,label\nx,y,1\nz,w,2\nTotal,,3\n", "line 4: it sums up other rows"),
        ("a,b,label\n,y,1\n,w,2\n", 'every text in "a" is empty'),
        ("a,b,label,group\nx,y,1,q\nz,w,0,\n", "line 3: the group is empty"),
        ('{"a": "x", "b": "y"}\n{"a": "z"}\n', 'line 2: the text in "b" is missing'),
        ('{"a": "x", "b": "y"}\n[7]\n', "line 2: .* has no named fields"),
        ('[{"a": "x", "b": ["y"]}]', "record 1: .* is of type list"),
        ('[{"a": "x", "b": "\\ud83d"}]', "record 1: .* half of a character"),
        ('[\n{"a": "x", "b": "y"},\n{"a": "z', "line 3: it is not complete JSON"),
        (json.dumps({"train": [{"a": "x"}], "test": [{"a": "y"}]}), "several tables"),
        ("[]", "no rows"),
        ("\n\n", "no rows"),
        ("\ufeff", "no rows"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", "a web page"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (gzip.compress(b"a,b\n" * 99)[:-9], "could not be unpacked"),
        (zipped(train="a,b", test="a,b"), "holds 2 files"),
        (zipped(pairs="a,b")[:-30], "could not be unpacked"),
        (zipped(**{"[Content_Types].xml": ""}), "workbook could not be opened"),
        (b"PAR1 and no more", "Parquet file is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_other_faults(content, message, saved):
    with pytest.raises(InputError, match=message):
        read_pairs(saved(content))


def test_every_line_lost_to_an_open_quote_is_counted(saved, said):
    content = 'a,b\n"p, q","r, s"\n"t, u","v, w"\n"x,y\nz,w\n'
    assert len(read_pairs(saved(content), skip_bad_rows=True)) == 2
    assert "skipped 2 bad rows" in said()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nowhere.csv", "no such file"),
        ("sikc", "no such file or benchmark.*\n.*sick, msrvid"),
        ("x" * 5000, "could not be read"),
        (".", "not in the Castor layout"),
    ],
    ids=["file", "benchmark", "long", "folder"],
)
def test_a_wrong_path(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        read_pairs(name)


def test_an_ascii_locale_changes_nothing_and_no_heavy_library_loads(samples):
    script = """
import sys
from keras_mpcnn.data import read_pairs, write_table
heavy = "chardet pandas pooch pyarrow python_calamine tensorflow tqdm xlsxwriter".split()
assert not set(heavy) & set(sys.modules)
write_table(None, ["text"], zip(read_pairs("-").text_a))
"""
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [sys.executable, "-c", script],
        input=(samples / "same/clean.csv").read_bytes(),
        env=os.environ | locale,
    )
    assert "The invoice shows €40 too much\n".encode() in output


def test_parquet_with_nanoseconds_needs_no_pandas(tmp_path):
    times = pd.to_datetime([10**9, 10**9 + 1]).as_unit("ns")
    frame = pd.DataFrame({"text": ["x"], "whole": times[:1], "fine": times[1:]})
    frame.to_parquet(tmp_path / "texts")
    script = """
import sys
sys.modules["pandas"] = None
from keras_mpcnn.data import read_texts
print(*read_texts(sys.argv[1], keep_cells=True).cells[0], sep="|")
"""
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path / "texts"], text=True)
    assert output == "x|1970-01-01 00:00:01|1970-01-01 00:00:01.000000001\n"
