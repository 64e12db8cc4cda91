import argparse
import json

from keras_mpcnn import Matcher, read_pairs
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_columns,
    add_command,
    add_training_data,
    chosen_options,
    pair_columns,
    show,
)


def add_data(commands: Commands) -> None:
    parser = commands.add_parser("data", help="Check or convert a file of pairs.")
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    add_training_data(add_command(actions, "check", check))
    parser = add_command(actions, "convert", convert)
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_columns(parser)


def check(arguments: argparse.Namespace) -> None:
    """Say what was found in the data, and what looks wrong."""
    matcher = Matcher(arguments.preset, arguments.vectors, **chosen_options(arguments))
    found = matcher.check(arguments.data, arguments.dev, arguments.test, **pair_columns(arguments))
    columns = (f"{role} = {name}" for role, name in found["columns"].items() if name)
    lines = [
        f"Rows: {found['rows']:,}",
        f"Task: {found['description'] or 'none'}",
        f"Columns: {', '.join(columns)}",
        *([f"Warning: {warning}" for warning in found["warnings"]] or ["Nothing looks wrong."]),
    ]
    show(arguments, found, "\n".join(lines))


def convert(arguments: argparse.Namespace) -> None:
    """Print the data as JSON Lines, with the keys text_a, text_b, label and group."""
    pairs = read_pairs(arguments.data, **pair_columns(arguments))
    columns = {
        "text_a": pairs.text_a,
        "text_b": pairs.text_b,
        "label": pairs.labels,
        "group": pairs.groups,
    }
    present = {name: values for name, values in columns.items() if values is not None}
    rows = (dict(zip(present, row, strict=True)) for row in zip(*present.values(), strict=True))
    for value in [list(rows)] if arguments.json else rows:
        print(json.dumps(value, ensure_ascii=False))
