import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, tee
from typing import Any

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_command,
    add_model,
)
from keras_mpcnn.cli.columns import add_columns, pair_columns
from keras_mpcnn.cli.tables import add_table_output
from keras_mpcnn.data import ReadOptions, stream_pairs
from keras_mpcnn.data.writing import unused_name, write_table
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.destinations import check_table_destination

Scored = tuple[list[Any], Mapping[str, Any]]  # a row's cells, and its prediction


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "predict", run)
    add_model(parser)
    # Not nargs="?", with which argparse loses texts that follow an option.
    parser.add_argument("first", metavar="TEXT_A", help="left out with --input").required = False
    parser.add_argument("second", metavar="TEXT_B", help="the second text").required = False
    parser.add_argument("--input", metavar="FILE", help=DATA_HELP)
    add_table_output(parser)
    add_columns(parser)


def run(arguments: argparse.Namespace) -> None:
    """Score one pair, or every row of a file."""
    texts = [text for text in (arguments.first, arguments.second) if text is not None]
    if len(texts) != (2 if arguments.input is None else 0):
        raise InputError("predict takes two texts, or --input FILE.\nPut each text in quotes.")
    matcher = Matcher.load(arguments.model)
    classes = [] if matcher.task == "similarity" else matcher.labels
    check_table_destination(arguments.out, arguments.input, classes=classes)
    if texts:
        _write(arguments, ["text_a", "text_b"], _scored(matcher, [(texts, texts[0], texts[1])]))
    else:
        options = ReadOptions(**pair_columns(arguments), remembered=matcher.columns)
        with stream_pairs(arguments.input, options) as rows:
            _write(arguments, rows.header, _scored(matcher, rows))


def _scored(matcher: Matcher, rows: Iterable[tuple[list[Any], str, str]]) -> Iterator[Scored]:
    rows, ahead = tee(rows)
    predictions = matcher.predict_stream((a, b) for _, a, b in ahead)
    for prediction, (cells, _, _) in zip(predictions, rows, strict=True):
        yield cells, prediction


def _write(arguments: argparse.Namespace, header: list[str], rows: Iterator[Scored]) -> None:
    if arguments.json:
        rows = _printed_as_json(rows)
    if arguments.out or (arguments.input and not arguments.json):
        first = next(rows)
        names = [name for name in ("score", "label") if name in first[1]]
        table = ([*cells, *map(result.get, names)] for cells, result in chain([first], rows))
        write_table(arguments.out, [*header, *(unused_name(name, header) for name in names)], table)
    for _, result in rows:
        if not arguments.json:
            print(f"{result['score']:.4f}\t{result.get('label', '')}".rstrip())


def _printed_as_json(rows: Iterable[Scored]) -> Iterator[Scored]:
    """Print the results as one list while they pass by."""
    separator = "["
    for row in rows:
        sys.stdout.write(separator + json.dumps(row[1], ensure_ascii=False))
        separator = ",\n "
        yield row
    print("[]" if separator == "[" else "]")
