import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import DATA_HELP, Commands, add_command, add_model, show, user_path
from keras_mpcnn.cli.columns import add_columns, pair_columns
from keras_mpcnn.tasks.tables import difference_table, evaluation_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", run)
    add_model(parser)
    parser.add_argument("data", metavar="DATA", help=f"{DATA_HELP} (its test set)")
    parser.add_argument(
        "--pooled", action="store_true", help="measure search, among the candidates of all queries"
    )
    parser.add_argument(
        "--examples", metavar="FILE", help="measure routing to these texts, by their intents"
    )
    parser.add_argument(
        "--against", metavar="MODEL", type=user_path, help="add the difference from this model"
    )
    add_columns(parser)


def run(arguments: argparse.Namespace) -> None:
    """Measure a model on labelled pairs or texts, with intervals and beside the baseline."""
    matcher = Matcher.load(arguments.model)
    evaluation = matcher.evaluate(
        arguments.data,
        pooled=arguments.pooled,
        examples=arguments.examples,
        against=arguments.against,
        **pair_columns(arguments),
    )
    text = evaluation_table({arguments.data: evaluation})
    if "corpus" in evaluation:
        text += f"\n\n{evaluation['queries']:,} queries, among {evaluation['corpus']:,} candidates."
    if "difference" in evaluation:
        text += f"\n\n{difference_table(evaluation['difference'])}"
    show(arguments, evaluation, text)
