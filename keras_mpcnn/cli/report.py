import argparse

from keras_mpcnn.cli.arguments import DATA_HELP, Commands, add_command, add_model, add_page, show
from keras_mpcnn.cli.columns import add_columns, read_options
from keras_mpcnn.data import read_split
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.store import folder
from keras_mpcnn.tasks.evaluation import metrics_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "report", run)
    add_model(parser)
    parser.add_argument("data", metavar="DATA", help=f"{DATA_HELP} (its test set)")
    add_page(parser)
    add_columns(parser)


def run(arguments: argparse.Namespace) -> None:
    """Draw a model's metrics, learning curves and worst errors on labelled pairs."""
    matcher = Matcher.load(arguments.model)
    folder.check_replaceable(arguments.out)
    pairs = read_split(arguments.data, "test", read_options(arguments))
    page = matcher.report(pairs)
    page.save(arguments.out)
    show(
        arguments, page.data, f"{metrics_table({pairs.source: page.data})}\n\nOpen {arguments.out}."
    )
