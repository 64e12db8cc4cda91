"""Reading data to train or evaluate on from any file, table or benchmark, with its splits."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data.benchmarks import BENCHMARKS, Reader
from keras_mpcnn.data.columns import choose_columns
from keras_mpcnn.data.files import as_path
from keras_mpcnn.data.formats import open_table
from keras_mpcnn.data.formats.castor import castor_splits, is_castor
from keras_mpcnn.data.labels import parse_labels
from keras_mpcnn.data.options import DETECT, Column, ReadOptions, TextColumns
from keras_mpcnn.data.pairs import Pairs
from keras_mpcnn.data.records import holds_records, record_columns
from keras_mpcnn.data.rows import checked_rows, to_pairs
from keras_mpcnn.data.single_columns import single_text_columns
from keras_mpcnn.data.splits import Split, Splits
from keras_mpcnn.data.table import Source, counted
from keras_mpcnn.data.texts import Texts, to_texts
from keras_mpcnn.errors import InputError, argument

_DATASET_SPLITS = {"train": "train", "dev": "dev", "validation": "dev", "test": "test"}


def read_pairs(
    data: Any,
    *,
    text_a: TextColumns | None = None,
    text_b: TextColumns | None = None,
    label: Column | None = None,
    group: Column | None = None,
    text: TextColumns | None = None,
    skip_bad_rows: bool = False,
    header: bool | None = None,
) -> Pairs:
    """Read pairs of texts from a file, a table or a benchmark, and log which columns were used.

    A column is given by its name, or by its number from 1. One that is left out is detected.

    Args:
        data: A path, "-" for standard input, a Castor or Parquet folder, a benchmark's name, a
            DataFrame, a Hugging Face Dataset, a list of dicts, or a list of (text_a, text_b, label,
            group) in which the last two are optional. Data with splits gives its training split.
        text_a: The column of the first text, or a list of columns to join with spaces.
        text_b: The column of the second text, or a list of columns.
        label: The column of the grade or the class.
        group: The column that says which rows belong together, such as a question's id.
        text: The columns of both texts: "title" finds "left_title" and "right_title". In training
            and evaluation, it also names the columns of a table that has one text to a row.
        skip_bad_rows: Whether to skip and count the rows that can't be read. By default, the
            first of them raises `InputError`.
        header: Whether a file's first row names its columns. By default, this is detected.

    Returns:
        The `Pairs`. Their `columns` attribute names the columns that were used.

    Example:
        >>> rows = [{"id": 7, "old": "A man sings", "new": "He makes music", "stars": "4,5"}]
        >>> pairs = read_pairs(rows, label="stars")
        >>> pairs.text_a, pairs.text_b, pairs.labels
        (['A man sings'], ['He makes music'], [4.5])
    """
    options = ReadOptions(text_a, text_b, label, group, skip_bad_rows, header, text)
    return read_split(data, "train", options)


def read_split(data: Any, split: Split, options: ReadOptions = DETECT) -> Pairs:
    """Read one split of a benchmark or the like. Data with no splits is read whole."""
    readers = split_readers(data)
    if not readers:
        return _read_whole(data, options)
    if split not in readers:
        name = as_path(data) or f"the {type(data).__name__}"
        raise InputError(
            f"{name}: it has no {split} split, only {' and '.join(readers)}.\n"
            "Pass the file, folder or table that you mean."
        )
    return readers[split](options)


def read_splits(data: Any, options: ReadOptions = DETECT) -> Splits:
    """Read every split of a benchmark, a Castor folder or a DatasetDict. Other data is `train`."""
    train = read_split(data, "train", options)
    return Splits(train, **read_other_splits(data, options, train.labels is not None))


def read_other_splits(data: Any, options: ReadOptions, needs_labels: bool) -> dict[str, Pairs]:
    """Read the dev and test splits, if the data has them."""
    splits = {}
    for split, read in split_readers(data).items():
        if split == "train":
            continue
        pairs = read(options)
        if pairs.labels is None and needs_labels:
            log.warning(f"{pairs.source} has no labels, so it is not used.")
        else:
            splits[split] = pairs
    return splits


def read_unlabelled(data: Any, options: ReadOptions) -> Pairs | Texts:
    """Read single texts or pairs for a teacher to score. Labels are not looked at."""
    if split_readers(data):
        data = read_split(data, "train")
    if isinstance(data, Pairs):
        return Pairs(data.text_a, data.text_b, source=data.source)
    with open_table(data, options, expects="either") as table:
        like_train = ReadOptions(remembered=options.remembered)
        if columns := single_text_columns(table, like_train, labelled=False):
            return to_texts(table, columns[0], None)
        rows = checked_rows(table, choose_columns(table, options, labelled=False))
        pairs = [(a, b) for _, _, a, b in rows]
        table.source.announce(counted(len(pairs), "unlabelled pair"))
        table.source.warn()
    return Pairs([a for a, _ in pairs], [b for _, b in pairs], source=table.source.name)


def read_pairs_or_texts(
    data: Any, options: ReadOptions, *, needs_clusters: bool, may_be_records: bool = False
) -> Pairs | Texts:
    """Read training data: pairs or, where each row holds one text, those texts.

    With `needs_clusters`, single texts are accepted only if they have a cluster or a class, or
    with `may_be_records` if they are plainly the rows of a table to deduplicate.
    """
    if isinstance(data, Texts):
        return data
    if isinstance(data, Pairs) or split_readers(data):
        return read_split(data, "train", options)
    with open_table(data, options, expects="pairs" if needs_clusters else "either") as table:
        columns = single_text_columns(table, options)
        is_refused = columns is None or (needs_clusters and columns[1] is None)
        has_both_texts = columns is None and options.text is not None
        if is_refused and may_be_records and not has_both_texts and holds_records(table, options):
            return to_texts(table, record_columns(table, options), None, keep_cells=True)
        if columns is None or is_refused:
            return to_pairs(table, options)
        return to_texts(table, *columns)


def split_readers(data: Any) -> Mapping[str, Reader]:
    """A function to read each of the data's splits. Data that is one table has none."""
    if isinstance(data, Mapping) and all(hasattr(part, "features") for part in data.values()):
        names = [name for name in data if name in _DATASET_SPLITS]
        return {
            _DATASET_SPLITS[name]: partial(_read_whole, data[name], name=f"the {name} set")
            for name in names
        }
    path = as_path(data)
    if path is None or path.is_file() or is_castor(path):
        return {}
    if folders := castor_splits(path):
        return {split: partial(_read_whole, folder) for split, folder in folders.items()}
    name = str(path).lower()
    if name.isalnum() and name not in BENCHMARKS and not path.exists():
        raise InputError(
            f"{path}: there is no such file or benchmark.\n"
            f"Check the path, or pass one of {', '.join(BENCHMARKS)}."
        )
    return BENCHMARKS.get(name, {})


def _read_whole(data: Any, options: ReadOptions, name: str | None = None) -> Pairs:
    if isinstance(data, Pairs) and options == DETECT:
        return _with_parsed_labels(data)
    with open_table(data, options) as table:
        table.source.name = name or table.source.name
        return to_pairs(table, options)


def _with_parsed_labels(pairs: Pairs) -> Pairs:
    source = Source(pairs.source, unit="row")
    if not pairs:
        raise source.no_rows()
    if pairs.labels is None or not isinstance(pairs.labels[0], str):
        return pairs
    labels: Any = parse_labels(list(map(str, pairs.labels)), range(1, len(pairs) + 1), source)
    return replace(pairs, labels=labels)


def read_labelled(data: Any, split: Split, options: ReadOptions) -> Pairs | Texts:
    """Read pairs or, where each row holds one text and its cluster, those texts."""
    if split_readers(data):
        return read_split(data, split, options)
    return read_pairs_or_texts(data, options, needs_clusters=True)


def read_clustered_texts(data: Any, options: ReadOptions) -> Texts:
    """Read a table that must hold single texts with their clusters."""
    with open_table(data, options) as table:
        if table.is_in_order and len(table.header) == 2 and not options.columns:
            return to_texts(table, (0,), 1)
        columns = single_text_columns(table, replace(options, text=options.text_a or options.text))
        if columns is None or columns[1] is None:
            raise table.source.error(
                f"with {argument('examples')}, each row must have one text and its intent or "
                f"cluster.\nName those columns with {argument('text')} and {argument('label')}."
            )
        return to_texts(table, *columns)
