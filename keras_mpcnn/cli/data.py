import argparse
import json

from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_command,
    add_training_data,
    chosen_options,
    gathered,
    show,
)
from keras_mpcnn.cli.columns import add_columns, read_options
from keras_mpcnn.data import read_split
from keras_mpcnn.prepare.checks import check_data
from keras_mpcnn.presets import configure


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("data", help="Check or convert a file of pairs.")
    actions = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    add_training_data(add_command(actions, "check", check))
    parser = add_command(actions, "convert", convert)
    parser.add_argument("data", metavar="DATA", help=DATA_HELP)
    add_columns(parser)


def check(arguments: argparse.Namespace) -> None:
    """Say what was found in the data, and what looks wrong."""
    config = configure(arguments.preset, chosen_options(arguments))
    sources = gathered(arguments)
    data = sources.train
    task, warnings = check_data(data, sources.dev, sources.test, arguments.vectors, config)
    found = {
        "rows": len(data),
        "task": task and task.name,
        "columns": dict(data.columns),
        "warnings": warnings,
    }
    lines = [
        f"Rows: {len(data):,}",
        f"Task: {task.describe() if task else 'none'}",
        "Columns: " + ", ".join(f"{role} = {name}" for role, name in data.columns.items() if name),
        *([f"Warning: {warning}" for warning in warnings] or ["Nothing looks wrong."]),
    ]
    show(arguments, found, "\n".join(lines))


def convert(arguments: argparse.Namespace) -> None:
    """Print the data as JSON Lines, with the keys text_a, text_b, label and group."""
    pairs = read_split(arguments.data, "train", read_options(arguments))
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
