"""`link`, `dedupe` and `suggest`: the commands that find matching rows in tables."""

import argparse
import json
from collections import Counter

from keras_mpcnn import Matcher
from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import (
    TEXTS_HELP,
    Commands,
    add_model_command,
    add_text_column,
    show,
    text_column,
)
from keras_mpcnn.cli.tables import add_table_output, add_two_tables, match_header, read_table
from keras_mpcnn.data.table import counted
from keras_mpcnn.data.writing import unused_name, write_table
from keras_mpcnn.store.destinations import check_table_destination


def add_link(commands: Commands) -> None:
    parser = add_model_command(commands, "link", run_link)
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


def run_link(arguments: argparse.Namespace) -> None:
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


def add_dedupe(commands: Commands) -> None:
    parser = add_model_command(commands, "dedupe", run_dedupe)
    parser.add_argument("file", metavar="FILE", help=TEXTS_HELP)
    add_text_column(parser, "texts")
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument(
        "--threshold",
        type=float,
        metavar="X",
        help="the score of a duplicate (default: the model's)",
    )
    cut.add_argument(
        "--precision", type=float, metavar="P", help="use the threshold that gave this on dev"
    )
    add_table_output(parser)


def run_dedupe(arguments: argparse.Namespace) -> None:
    """Give every row of a file a cluster, which it shares with its duplicates."""
    matcher = Matcher.load(arguments.model)
    check_table_destination(arguments.out, arguments.file)
    table = read_table(matcher, arguments.file, "text_a", arguments)
    clusters = matcher.dedupe(table, arguments.threshold, precision=arguments.precision)
    sizes = [size for size in Counter(clusters).values() if size > 1]
    log.info(
        f"Rows with a duplicate: {sum(sizes):,} of {len(table):,}. Their clusters: {len(sizes):,}."
    )
    if arguments.json:
        print(json.dumps([{"cluster": cluster} for cluster in clusters]))
    if arguments.out or not arguments.json:
        header = [*table.header, unused_name("cluster", table.header)]
        rows = ([*cells, cluster] for cells, cluster in zip(table.cells, clusters, strict=True))
        write_table(arguments.out, header, rows)


def add_suggest(commands: Commands) -> None:
    parser = add_model_command(commands, "suggest", run_suggest)
    parser.add_argument("file", metavar="FILE", help=TEXTS_HELP)
    # Not nargs="?", with which argparse loses a file that follows an option.
    parser.add_argument("right", metavar="RIGHT", help="if given, pairs cross").required = False
    parser.add_argument(
        "--count", type=int, default=100, metavar="N", help="how many pairs (default: 100)"
    )
    parser.add_argument("--exclude", metavar="LABELLED", help="pairs that are labelled already")
    add_two_tables(parser, "FILE")
    add_table_output(parser, required=True)


def run_suggest(arguments: argparse.Namespace) -> None:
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
