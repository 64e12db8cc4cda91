"""`--out` replaces what a command can write again, and nothing that a person has made."""

import csv

import pytest

from keras_mpcnn import InputError, Matcher
from keras_mpcnn.data.writing import write_table
from tests.support import ROOT, class_pairs, write_csv

MODEL = ROOT / "tests/formats/model-3"
PAIRS = class_pairs(30, ["no", "yes"])
COMMANDS = {
    "suggest": ["texts.csv", "--count", 5],
    "link": ["texts.csv", "others.csv"],
    "dedupe": ["texts.csv"],
    "search": ["a dog", "--corpus", "texts.csv"],
    "predict": ["--input", "pairs.csv"],
    "report": ["pairs.csv"],
    "explain": ["a dog", "a cat"],
    "export": [],
}
TABLE_COMMANDS = [*COMMANDS][:5]


@pytest.fixture
def run(mpcnn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "pairs.csv", PAIRS, ["text_a", "text_b", "class"])
    for side, name in enumerate(["texts.csv", "others.csv"]):
        write_csv(tmp_path / name, [(pair[side], pair[2]) for pair in PAIRS], ["text", "class"])
    return lambda name, out: mpcnn(name, MODEL, *COMMANDS[name], "--out", out)


def assert_refused(run, command, path, message="labels or other data"):
    before = path.read_bytes()
    result = run(command, path)
    assert (result.code, path.read_bytes()) == (2, before)
    assert result.err.startswith(f"Error: {path}: ")  # before any input was read
    assert message in result.err


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json", ".xlsx"])
def test_a_command_can_be_run_again_but_one_label_stops_them_all(run, tmp_path, suffix):
    out = tmp_path / f"mine{suffix}"
    for command in TABLE_COMMANDS:
        for _ in range(2):
            assert (result := run(command, out)).code == 0, result.err
    rows = [*[("a dog", "a cat", None)] * 1100, ("a dog", "the dog", 0)]
    write_table(out, ["text_a", "text_b", "label"], rows)
    for command in TABLE_COMMANDS:
        assert_refused(run, command, out)


@pytest.mark.parametrize("content", ["", "text_a,text_b,label\n"])
def test_a_file_with_no_rows_is_replaced(run, tmp_path, content):
    (out := tmp_path / "out.csv").write_text(content)
    assert run("suggest", out).code == 0
    assert len(out.read_text("utf-8-sig").splitlines()) == 6


@pytest.mark.parametrize(
    "content",
    [
        b"text_a;text_b;label\r\ncaf\xe9 au lait;a cat;x\r\na dog;a bird;\r\n",
        b"text_a,text_b,label,verdict\na dog,a cat,,same\n",
        b"text_a,text_b,score\na dog,a cat,4.5\na dog,a bird,1\n",
        b"text,cluster\na dog,pets\na boat,travel\n",
        b"a dog,a cat,1\n",
        b"a dog,a cat,1\na dog,a bird,0\n",
        b"PK\x03\x04 a damaged workbook",
    ],
)
def test_labels_are_kept_under_any_name(run, tmp_path, content):
    (out := tmp_path / "mine.csv").write_bytes(content)
    assert_refused(run, "suggest", out)


@pytest.mark.parametrize(
    ("command", "place", "name"),
    [("link", 9, "label"), ("link", 1, "is_match"), ("search", 9, "ok?"), ("predict", 2, "label")],
)
def test_labels_that_were_added_to_an_output_are_kept(run, tmp_path, command, place, name):
    run(command, out := tmp_path / "out.csv")
    header, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
    header.insert(place, name)
    for row in rows:
        row.insert(place, "yes")
    assert_refused(run, command, write_csv(out, rows, header))


def test_corrected_predictions_are_kept(mpcnn, run, duplicates, tmp_path):
    out = tmp_path / "out.csv"
    command = ["predict", duplicates.folder, "--input", "pairs.csv", "--out", out]
    assert [mpcnn(*command).code for _ in range(2)] == [0, 0]
    header, *rows = csv.reader(out.read_text("utf-8-sig").splitlines())
    max(rows, key=lambda row: float(row[-2]))[-1] = "no"
    assert_refused(lambda *_: mpcnn(*command), "predict", write_csv(out, rows, header))


@pytest.mark.parametrize("command", ["report", "explain"])
@pytest.mark.parametrize("name", ["other.csv", "r.pdf", "page"])
def test_a_page_ends_in_html(run, tmp_path, command, name):
    assert_refused(run, command, write_csv(tmp_path / name, PAIRS), "must end in .html")


def test_a_page_is_saved_only_as_html(tmp_path):
    from keras_mpcnn.report.page import Page

    page = Page("<p>", {})
    with pytest.raises(InputError, match=r"Name it .*r\.html"):
        page.save(tmp_path / "r.pdf")
    page.save(tmp_path / "R.HTML")
    assert [path.name for path in tmp_path.iterdir()] == ["R.HTML"]


def test_an_export_replaces_only_an_export(run, tmp_path):
    assert_refused(run, "export", tmp_path / "pairs.csv", "not an export")
    (earlier := tmp_path / "model.bin").write_bytes((MODEL / "model.onnx").read_bytes()[:100])
    assert Matcher.load(MODEL).export(earlier, encoder=True)["bytes"] == earlier.stat().st_size
