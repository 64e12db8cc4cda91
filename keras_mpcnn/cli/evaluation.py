"""`evaluate`, `explain` and `report`: the commands that show how a model does."""

import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_columns,
    add_model_command,
    pair_columns,
    show,
    user_path,
)
from keras_mpcnn.store.destinations import check_page_destination
from keras_mpcnn.tasks.tables import difference_table, evaluation_table


def add_evaluate(commands: Commands) -> None:
    parser = add_model_command(commands, "evaluate", run_evaluate)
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


def run_evaluate(arguments: argparse.Namespace) -> None:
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


def add_explain(commands: Commands) -> None:
    parser = add_model_command(commands, "explain", run_explain)
    parser.add_argument("first", metavar="TEXT_A", help="the first text")
    parser.add_argument("second", metavar="TEXT_B", help="the second text")
    _add_page(parser)


def run_explain(arguments: argparse.Namespace) -> None:
    """Draw what the model saw in one pair."""
    matcher = Matcher.load(arguments.model)
    check_page_destination(arguments.out)
    page = matcher.explain(arguments.first, arguments.second)
    page.save(arguments.out)
    show(arguments, page.data, f"The score is {page.data['score']:.4f}. Open {arguments.out}.")


def add_report(commands: Commands) -> None:
    parser = add_model_command(commands, "report", run_report)
    parser.add_argument("data", metavar="DATA", help=f"{DATA_HELP} (its test set)")
    _add_page(parser)
    add_columns(parser)


def run_report(arguments: argparse.Namespace) -> None:
    """Draw a model's metrics, learning curves and worst errors on labelled pairs."""
    matcher = Matcher.load(arguments.model)
    check_page_destination(arguments.out, arguments.data)
    page = matcher.report(arguments.data, **pair_columns(arguments))
    page.save(arguments.out)
    table = evaluation_table({arguments.data: page.data})
    show(arguments, page.data, f"{table}\n\nOpen {arguments.out}.")


def _add_page(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", required=True, metavar="PAGE.html", type=user_path, help="the page to write"
    )
