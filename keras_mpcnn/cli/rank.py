import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import TEXTS_HELP, Commands, add_command, add_model, hits_text, show
from keras_mpcnn.cli.columns import add_text_column
from keras_mpcnn.cli.tables import read_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "rank", run)
    add_model(parser)
    parser.add_argument("query", metavar="QUERY", help="the text to match")
    parser.add_argument("--candidates", required=True, metavar="FILE", help=TEXTS_HELP)
    add_text_column(parser, "candidates")
    parser.add_argument("--top-k", type=int, metavar="N", help="how many to show (default: all)")


def run(arguments: argparse.Namespace) -> None:
    """Order candidates by how well they match a query."""
    matcher = Matcher.load(arguments.model)
    candidates = read_table(matcher, arguments.candidates, "text_b", arguments)
    hits = matcher.rank(arguments.query, candidates, arguments.top_k)
    show(arguments, hits, hits_text(hits))
