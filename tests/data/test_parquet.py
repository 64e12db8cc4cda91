import pyarrow as pa
import pytest
from pyarrow import parquet

from keras_mpcnn.data import Pairs, read_pairs, read_texts
from keras_mpcnn.errors import InputError

TABLE = pa.table({"text_a": [*"abcd"], "text_b": [*"wxyz"], "label": [0, 0, 1, 1]})
PAIRS = Pairs([*"abcd"], [*"wxyz"], [0, 0, 1, 1])


def write(folder, tables):
    for name, table in tables.items():
        (folder / name).parent.mkdir(exist_ok=True)
        parquet.write_table(table, folder / name)
    return folder


def test_a_folder_as_spark_writes_it(tmp_path, said):
    (tmp_path / "_SUCCESS").touch()
    parts = {"part-1.parquet": TABLE[2:], "part-0.parquet": TABLE[:2], "_tmp/a.parquet": TABLE}
    assert read_pairs(write(tmp_path, parts)) == PAIRS
    assert "2 Parquet files" in said()


def test_a_column_in_the_names_of_the_folders(tmp_path):
    parquet.write_to_dataset(TABLE, tmp_path, partition_cols=["label"])
    assert read_pairs(tmp_path) == PAIRS


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"train-0.parquet": TABLE, "test-0.parquet": TABLE}, 'the splits "test" and "train"'),
        ({"a.parquet": TABLE, "b.parquet": TABLE.drop(["label"])}, "b.parquet has the columns"),
    ],
)
def test_files_that_are_not_one_table(tables, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_pairs(write(tmp_path, tables))


@pytest.mark.parametrize(
    "times",
    [
        pa.array([0, 0, 2**62, 0], pa.timestamp("us")),
        pa.array([0, 0, -(10**15), 0], pa.timestamp("ms", "UTC")),
        pa.array([0, 0, 2**30, 0], pa.date32()),
        pa.array([[], [], [2**62], [0]], pa.list_(pa.timestamp("us"))),
    ],
    ids=lambda times: str(times.type),
)
def test_a_time_out_of_range_is_a_bad_row(times, tmp_path):
    table = TABLE.append_column("created", times)
    for data in (table, write(tmp_path, {"a.parquet": table}) / "a.parquet"):
        with pytest.raises(InputError, match="row 3: it has a date or time outside"):
            read_pairs(data)
        assert read_pairs(data, skip_bad_rows=True) == PAIRS.take([0, 1, 3])
    assert read_texts(table, "text_a", skip_bad_rows=True).texts == ["a", "b", "", "d"]
