import argparse
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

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
from keras_mpcnn.cli.columns import add_text_column
from keras_mpcnn.cli.tables import add_table_output, match_header, read_table
from keras_mpcnn.data import Texts
from keras_mpcnn.data.writing import unused_name, write_table
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.destinations import (
    check_file_destination,
    check_not_an_input,
    check_table_destination,
)

Results = Sequence[Sequence[Mapping[str, Any]]]  # each query's hits


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "search", run)
    add_model(parser)
    # Not nargs="?", with which argparse loses a query that follows an option.
    parser.add_argument("query", metavar="QUERY", help="left out with --queries").required = False
    parser.add_argument("--queries", metavar="FILE", help=TEXTS_HELP)
    parser.add_argument("--query-text", metavar="COLUMNS", help="the column of --queries")
    parser.add_argument("--corpus", required=True, metavar="FILE", help=TEXTS_HELP)
    add_text_column(parser, "the corpus")
    parser.add_argument(
        "--top-k", type=int, default=10, metavar="N", help="how many to show (default: 10)"
    )
    parser.add_argument("--threshold", type=float, metavar="X", help="leave out lower scores")
    parser.add_argument(
        "--index", metavar="FILE", type=user_path, help="save the corpus's vectors, or reuse them"
    )
    add_table_output(parser)


def run(arguments: argparse.Namespace) -> None:
    """Find the best matches for a query in a large corpus."""
    if (arguments.query is None) == (arguments.queries is None):
        raise InputError("search takes a query, or --queries FILE.\nPut the query in quotes.")
    if arguments.query_text and not arguments.queries:
        raise InputError("--query-text names a column of --queries.\nPass that file too.")
    matcher = Matcher.load(arguments.model)
    if arguments.out:
        check_not_an_input(arguments.out, [arguments.index])
    check_table_destination(arguments.out, arguments.queries, arguments.corpus)
    if arguments.index and not arguments.index.is_file():  # a saved one may be read-only
        check_file_destination(arguments.index)
    queries = Texts([arguments.query], header=["query"], cells=[[arguments.query]])
    if arguments.queries:
        queries = read_table(
            matcher, arguments.queries, "text_a", arguments, text=arguments.query_text, header=None
        )
    corpus = read_table(matcher, arguments.corpus, "text_b", arguments)
    searched = matcher.index(corpus, arguments.index) if arguments.index else corpus
    results = matcher.search(queries, searched, arguments.top_k, arguments.threshold)
    if arguments.out:
        _write(arguments.out, queries, corpus, results)
    if arguments.json or not arguments.out:
        show(arguments, results, _as_text(queries.texts if arguments.queries else None, results))


def _as_text(queries: list[str] | None, results: Results) -> str:
    blocks = [hits_text(hits) or "No match." for hits in results]
    if queries:
        blocks = [
            f"# {' '.join(q.split())}\n{hits}" for q, hits in zip(queries, blocks, strict=True)
        ]
    return "\n\n".join(blocks)


def _write(path: Path, queries: Texts, corpus: Texts, results: Results) -> None:
    """One row for each hit, and one with empty cells for a query that has none."""

    def rows() -> Iterator[list[Any]]:
        for cells, hits in zip(queries.cells, results, strict=True):
            for rank, hit in enumerate(hits, 1):
                yield [*cells, *corpus.cells[hit["corpus_id"]], rank, hit["score"]]
            if not hits:
                yield [*cells, *[None] * (len(corpus.header) + 2)]

    header = [*queries.header, *match_header(corpus.header, queries.header)]
    write_table(path, [*header, *(unused_name(n, header) for n in ("rank", "score"))], rows())
