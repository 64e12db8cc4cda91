import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_command,
    add_model,
    add_page,
    show,
)
from keras_mpcnn.cli.columns import add_columns, pair_columns
from keras_mpcnn.store.destinations import check_page_destination
from keras_mpcnn.tasks.tables import evaluation_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "report", run)
    add_model(parser)
    parser.add_argument("data", metavar="DATA", help=f"{DATA_HELP} (its test set)")
    add_page(parser)
    add_columns(parser)


def run(arguments: argparse.Namespace) -> None:
    """Draw a model's metrics, learning curves and worst errors on labelled pairs."""
    matcher = Matcher.load(arguments.model)
    check_page_destination(arguments.out, arguments.data)
    page = matcher.report(arguments.data, **pair_columns(arguments))
    page.save(arguments.out)
    table = evaluation_table({arguments.data: page.data})
    show(arguments, page.data, f"{table}\n\nOpen {arguments.out}.")
