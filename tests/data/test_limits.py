import gzip
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from keras_mpcnn.data import read_pairs
from keras_mpcnn.errors import InputError

READ_UNDER_A_CAP = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))
from keras_mpcnn.data import read_pairs
from keras_mpcnn.errors import InputError
try:
    read_pairs(sys.argv[1])
except InputError as error:
    print(error)
"""
needs_a_cap = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")


def refusal(path):
    command = [sys.executable, "-c", READ_UNDER_A_CAP, path]
    try:
        return subprocess.check_output(command, text=True, timeout=60)
    finally:
        path.unlink()


def huge_cell():
    return "word " * 20_000_000


@pytest.mark.slow
@needs_a_cap
@pytest.mark.parametrize(
    ("template", "place"),
    [
        ("a,b\nx,y\nHUGE,z\n", "line 3"),
        ('{"a": "x", "b": "y"}\n{"a": "HUGE", "b": "z"}\n', "line 2"),
        ('[{"a": "HUGE", "b": "z"}]', "record 1"),
    ],
    ids=["csv", "json lines", "json"],
)
def test_a_100_mb_cell_in_a_text_file(template, place, saved):
    message = refusal(saved(template.replace("HUGE", huge_cell())))
    assert place in message
    assert "longer than the limit" in message


@pytest.mark.slow
@needs_a_cap
def test_a_100_mb_cell_in_parquet(tmp_path):
    pyarrow.parquet.write_table(pa.table({"a": [huge_cell()], "b": ["y"]}), tmp_path / "pairs")
    assert 'row 1: the text in "a" is longer than the limit' in refusal(tmp_path / "pairs")


@pytest.mark.slow
@needs_a_cap
def test_a_100_mb_cell_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "small") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["a", "b"])
        sheet.write_row("A2", ["HUGE", "y"])
    with (
        zipfile.ZipFile(tmp_path / "small") as small,
        zipfile.ZipFile(tmp_path / "big", "w") as big,
    ):
        for name in small.namelist():
            big.writestr(name, small.read(name).replace(b"HUGE", huge_cell().encode()))
    assert 'row 2: the text in "a" is longer than the limit' in refusal(tmp_path / "big")


@needs_a_cap
def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("XFD1048576", "stray")
    assert "reaches to cell XFD1048576" in refusal(tmp_path / "book")


@needs_a_cap
def test_a_small_file_that_unpacks_to_gigabytes(saved):
    assert "unpacks to more than" in refusal(saved(gzip.compress(b"x" * 4_000_000) * 500))


def test_a_text_at_the_limit_is_read(saved):
    assert read_pairs(saved(f"a,b\n{'x' * 1_000_000},y\n")).text_a == ["x" * 1_000_000]


@pytest.mark.parametrize("name", ["pairs.json", "pairs.jsonl"])
def test_json_nesting(name, saved):
    def nested(depth):
        return saved(f'{{"a": "x", "b": "y", "c": {"[" * depth}0{"]" * depth}}}', name)

    for depth in (100, 200_000):
        with pytest.raises(InputError, match="deeper than the limit of 100"):
            read_pairs(nested(depth))
    assert read_pairs(nested(99)).text_a == ["x"]
