import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import (
    TEXTS_HELP,
    Commands,
    add_command,
    add_model,
    hits_text,
    show,
    user_path,
)
from keras_mpcnn.cli.columns import add_text_column, texts_of
from keras_mpcnn.data import read_texts
from keras_mpcnn.errors import InputError


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "search", run)
    add_model(parser)
    # Not nargs="?", with which argparse loses a query that follows an option.
    parser.add_argument("query", metavar="QUERY", help="left out with --queries").required = False
    parser.add_argument("--queries", metavar="FILE", help=f"{TEXTS_HELP} with one column of text")
    parser.add_argument("--corpus", required=True, metavar="FILE", help=TEXTS_HELP)
    add_text_column(parser, "the corpus")
    parser.add_argument("--top-k", type=int, default=10, metavar="N", help="(default: 10)")
    parser.add_argument("--threshold", type=float, metavar="X", help="leave out lower scores")
    parser.add_argument(
        "--index", metavar="FILE", type=user_path, help="save the corpus's vectors, or reuse them"
    )


def run(arguments: argparse.Namespace) -> None:
    """Find the best matches for a query in a large corpus."""
    if (arguments.query is None) == (arguments.queries is None):
        raise InputError("search takes a query, or --queries FILE.\nPut the query in quotes.")
    matcher = Matcher.load(arguments.model)
    queries = [arguments.query]
    if arguments.queries:
        queries = read_texts(arguments.queries, skip_bad_rows=arguments.skip_bad_rows).texts
    index = matcher.index(texts_of(arguments.corpus, arguments), arguments.index)
    results = matcher.search(queries, index, arguments.top_k, arguments.threshold)
    blocks = [hits_text(hits) or "No match." for hits in results]
    if arguments.queries:
        blocks = [
            f"# {' '.join(q.split())}\n{hits}" for q, hits in zip(queries, blocks, strict=True)
        ]
    show(arguments, results, "\n\n".join(blocks))
