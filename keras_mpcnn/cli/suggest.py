import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import TEXTS_HELP, Commands, add_command, add_model, show
from keras_mpcnn.cli.columns import text_column
from keras_mpcnn.cli.tables import add_table_output, add_two_tables
from keras_mpcnn.data.table import counted
from keras_mpcnn.data.writing import write_table
from keras_mpcnn.store.destinations import check_table_destination


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "suggest", run)
    add_model(parser)
    parser.add_argument("file", metavar="FILE", help=TEXTS_HELP)
    # Not nargs="?", with which argparse loses a file that follows an option.
    parser.add_argument("right", metavar="RIGHT", help="if given, pairs cross").required = False
    parser.add_argument(
        "--count", type=int, default=100, metavar="N", help="how many pairs (default: 100)"
    )
    parser.add_argument("--exclude", metavar="LABELLED", help="pairs that are labelled already")
    add_two_tables(parser, "FILE")
    add_table_output(parser, required=True)


def run(arguments: argparse.Namespace) -> None:
    """Write the pairs that are most worth labelling, with an empty column for the labels."""
    matcher = Matcher.load(arguments.model)
    check_table_destination(arguments.out, arguments.file, arguments.right, arguments.exclude)
    pairs = matcher.suggest(
        arguments.file,
        arguments.right,
        count=arguments.count,
        exclude=arguments.exclude,
        text_a=arguments.text_a,
        text_b=arguments.text_b,
        **text_column(arguments),
    )
    write_table(arguments.out, ["text_a", "text_b", "label"], ([*pair.values()] for pair in pairs))
    show(
        arguments,
        pairs,
        f"Wrote {counted(len(pairs), 'pair')} to {arguments.out}. Fill in each label, with 1 for a "
        "match and 0 for none, and train on that file.",
    )
