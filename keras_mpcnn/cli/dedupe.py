import argparse
import json
from collections import Counter

from keras_mpcnn import Matcher
from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import (
    TEXTS_HELP,
    Commands,
    add_command,
    add_model,
)
from keras_mpcnn.cli.columns import add_text_column
from keras_mpcnn.cli.tables import add_table_output, read_table
from keras_mpcnn.data.writing import unused_name, write_table
from keras_mpcnn.store.destinations import check_table_destination


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "dedupe", run)
    add_model(parser)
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


def run(arguments: argparse.Namespace) -> None:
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
