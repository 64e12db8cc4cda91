import csv
import json
import tempfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from keras_mpcnn.data import Pairs, read_pairs, read_texts, write_table
from keras_mpcnn.errors import InputError
from tests.support import write_csv

FORMULAS = ["=1+1", "+49 30", "-ish", "@home", "-1+2", "{=A1}"]
PIECES = [*"ab 07,;|\t\n\r\"'[{\\é€中😀\u2028", "NA", "null", '""', "\r\n", *"=+-@", ".0"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).map(str.strip).filter(bool)
LABELS = st.integers(-4000, 4000).map(lambda number: number / 8)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".json", ".xlsx"])
@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.tuples(TEXTS, TEXTS, LABELS), min_size=1, max_size=6))
def test_what_is_written_is_read(suffix, rows):
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "pairs" + suffix), ["text_a", "text_b", "label"], rows)
        assert read_pairs(path) == Pairs(*zip(*rows, strict=True))


@pytest.mark.parametrize("drops", [False, True], ids=["keeps", "drops"])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_texts_come_back_from_a_spreadsheet(suffix, drops, tmp_path):
    texts = ["+49 30 1234", "@name", "=1+1", "- a", "-5", "'tis", "'+49", "''x''", "'-5", "'"]
    write_table(path := tmp_path / "out.csv", ["text_a", "text_b"], zip(texts, texts, strict=True))
    rows = list(csv.reader(path.read_text().splitlines()))
    rows = [[cell.removeprefix("'" * drops) for cell in row] for row in rows]
    if suffix == ".csv":
        path = write_csv(tmp_path / "saved.csv", rows[1:], rows[0])
    else:
        with xlsxwriter.Workbook(path := tmp_path / "saved.xlsx") as book:
            sheet = book.add_worksheet()
            for row, column in np.ndindex(len(rows), 2):
                sheet.write_string(row, column, rows[row][column])
    assert read_pairs(path) == Pairs(texts, texts)


def test_an_apostrophe_of_the_users_own_stays(saved):
    assert read_texts(saved("text\n'tis so\n'90s music\n")).texts == ["'tis so", "'90s music"]
    assert read_texts(saved('[["text"], ["\'+49"]]', "a.json")).texts == ["'+49"]


def test_no_formula_reaches_a_csv_file(tmp_path):
    write_table(tmp_path / "out.csv", ["=name"], zip([*FORMULAS[:5], "-0.5", "-0,5", -2]))
    cells = [cell for (cell,) in csv.reader((tmp_path / "out.csv").read_text().splitlines())]
    assert cells == ["'=name", *(f"'{text}" for text in FORMULAS[:5]), "-0.5", "-0,5", "-2"]


def test_no_formula_reaches_a_workbook(tmp_path):
    texts = [*FORMULAS, "007", "1.10", "2.0", "'tis"]
    write_table(tmp_path / "out.xlsx", ["text"], zip([*texts, "-0.5", np.float32(0.25), True]))
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0)
    assert [cell for (cell,) in sheet.to_python()] == ["text", *texts, -0.5, 0.25, True]


def test_json_is_valid_and_loses_no_column(tmp_path):
    write_table(tmp_path / "out.json", ["score", "x", "score"], [[1, np.nan, np.float32(0.5)]])
    assert json.loads((tmp_path / "out.json").read_text()) == [
        {"score": 1, "x": None, "score_2": 0.5}
    ]


def test_no_path_is_csv_on_stdout(capsys):
    write_table(None, ["text", "score"], [["a, b", 0.5]])
    assert capsys.readouterr().out == 'text,score\n"a, b",0.5\n'


def test_an_unknown_suffix_is_refused_before_any_row_is_taken(tmp_path):
    rows = iter([["x"]])
    with pytest.raises(InputError, match=r"End it with \.csv"):
        write_table(tmp_path / "out.pdf", ["text"], rows)
    assert list(rows) == [["x"]]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_failure_leaves_the_earlier_file(name, saved, tmp_path):
    def rows():
        yield ["x"]
        raise InputError("a bad row")

    with pytest.raises(InputError, match="a bad row"):
        write_table(saved("earlier", name), ["text"], rows())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_text_is_not_cut_to_fit_a_workbook(tmp_path):
    with pytest.raises(InputError, match="row 2: it does not fit a workbook"):
        write_table(tmp_path / "out.xlsx", ["text"], [["x" * 40_000]])


def test_the_apostrophes_are_announced(samples, tmp_path, said):
    table = read_texts(samples / "cases/phones.csv", "body", keep_cells=True)
    write_table(tmp_path / "out.jsonl", table.header, table.cells)
    assert "apostrophe" not in said()
    write_table(tmp_path / "out.csv", table.header, table.cells)
    assert "apostrophe (') before 5 cells" in said()


def test_a_workbooks_numbers_and_dates_survive(samples, tmp_path):
    def cells(path):
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()

    table = read_texts(path := samples / "cases/tickets.xlsx", "body", keep_cells=True)
    for name in ("out.csv", "out.xlsx"):
        write_table(tmp_path / name, table.header, table.cells)
    assert "\n1001,2024-03-01,501,0.25," in (tmp_path / "out.csv").read_text()
    assert cells(tmp_path / "out.xlsx") == cells(path)
