import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import Commands, add_command, add_model, add_page, show
from keras_mpcnn.store.destinations import check_page_destination


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "explain", run)
    add_model(parser)
    parser.add_argument("first", metavar="TEXT_A", help="the first text")
    parser.add_argument("second", metavar="TEXT_B", help="the second text")
    add_page(parser)


def run(arguments: argparse.Namespace) -> None:
    """Draw what the model saw in one pair."""
    matcher = Matcher.load(arguments.model)
    check_page_destination(arguments.out)
    page = matcher.explain(arguments.first, arguments.second)
    page.save(arguments.out)
    show(arguments, page.data, f"The score is {page.data['score']:.4f}. Open {arguments.out}.")
