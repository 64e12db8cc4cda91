import argparse

from keras_mpcnn.cli.arguments import DATA_HELP, Commands, add_command, add_model, show
from keras_mpcnn.cli.columns import add_columns, read_options
from keras_mpcnn.data import read_split
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.tasks.evaluation import metrics_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", run)
    add_model(parser)
    parser.add_argument("data", metavar="DATA", help=f"{DATA_HELP} (its test set)")
    parser.add_argument(
        "--pooled", action="store_true", help="measure search, among the candidates of all queries"
    )
    add_columns(parser)


def run(arguments: argparse.Namespace) -> None:
    """Measure a model on labelled pairs, with intervals and beside the baseline."""
    matcher = Matcher.load(arguments.model)
    pairs = read_split(arguments.data, "test", read_options(arguments))
    evaluation = matcher.evaluate(pairs, pooled=arguments.pooled)
    text = metrics_table({pairs.source: evaluation})
    if arguments.pooled:
        text += f"\n\n{evaluation['queries']:,} queries, among {evaluation['corpus']:,} candidates."
    show(arguments, evaluation, text)
