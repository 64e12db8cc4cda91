import argparse
import json

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import TEXTS_HELP, Commands, add_command, add_model
from keras_mpcnn.cli.tables import (
    add_table_output,
    add_two_tables,
    match_header,
    read_table,
)
from keras_mpcnn.data.writing import unused_name, write_table
from keras_mpcnn.store.destinations import check_table_destination


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "link", run)
    add_model(parser)
    parser.add_argument("left", metavar="LEFT", help=f"the rows that need a match: {TEXTS_HELP}")
    parser.add_argument("right", metavar="RIGHT", help="the rows to choose from")
    add_two_tables(parser, "LEFT")
    parser.add_argument(
        "--threshold", type=float, metavar="X", help="the score of a match (default: the model's)"
    )
    parser.add_argument(
        "--unique", choices=["none", "right"], default="none", help="right: use no right row twice"
    )
    add_table_output(parser)


def run(arguments: argparse.Namespace) -> None:
    """Give each row of one table its best match in another, or none."""
    matcher = Matcher.load(arguments.model)
    check_table_destination(arguments.out, arguments.left, arguments.right)
    left, right = (
        read_table(matcher, file, role, arguments, text=getattr(arguments, role) or arguments.text)
        for file, role in ((arguments.left, "text_a"), (arguments.right, "text_b"))
    )
    links = matcher.link(left, right, threshold=arguments.threshold, unique=arguments.unique)
    if arguments.json:
        print(json.dumps(links, ensure_ascii=False))
    if arguments.out or not arguments.json:
        header = [*left.header, *match_header(right.header, left.header)]
        matches = (
            [None] * len(right.header)
            if link["right_id"] is None
            else right.cells[link["right_id"]]
            for link in links
        )
        rows = zip(left.cells, matches, links, strict=True)
        write_table(
            arguments.out,
            [*header, unused_name("score", header)],
            ([*cells, *match, link["score"]] for cells, match, link in rows),
        )
