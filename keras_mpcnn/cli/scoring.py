"""`predict`, `rank` and `search`: the commands that score pairs, or candidates for a query."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, tee
from typing import Any

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    TEXTS_HELP,
    Commands,
    add_columns,
    add_model_command,
    add_text_column,
    pair_columns,
    show,
    user_path,
)
from keras_mpcnn.cli.tables import add_table_output, read_table
from keras_mpcnn.data import ReadOptions, Texts, stream_pairs
from keras_mpcnn.data.cells import as_text
from keras_mpcnn.data.results import ResultTable
from keras_mpcnn.data.writing import unused_name, write_table
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.destinations import (
    check_file_destination,
    check_not_an_input,
    check_table_destination,
)

Scored = tuple[list[Any], Mapping[str, Any]]  # a row's cells, and its prediction

Results = Sequence[Sequence[Mapping[str, Any]]]  # each query's hits


def add_predict(commands: Commands) -> None:
    parser = add_model_command(commands, "predict", run_predict)
    # Not nargs="?", with which argparse loses texts that follow an option.
    parser.add_argument("first", metavar="TEXT_A", help="left out with --input").required = False
    parser.add_argument("second", metavar="TEXT_B", help="the second text").required = False
    parser.add_argument("--input", metavar="FILE", help=DATA_HELP)
    add_table_output(parser)
    add_columns(parser)


def run_predict(arguments: argparse.Namespace) -> None:
    """Score one pair, or every row of a file."""
    texts = [text for text in (arguments.first, arguments.second) if text is not None]
    if len(texts) != (2 if arguments.input is None else 0):
        raise InputError("predict takes two texts, or --input FILE.\nPut each text in quotes.")
    matcher = Matcher.load(arguments.model)
    classes = [] if matcher.task == "similarity" else matcher.labels
    check_table_destination(arguments.out, arguments.input, classes=classes)
    if texts:
        _write(arguments, ["text_a", "text_b"], _scored(matcher, [(texts, texts[0], texts[1])]))
    else:
        options = ReadOptions(**pair_columns(arguments), remembered=matcher.columns)
        with stream_pairs(arguments.input, options) as rows:
            _write(arguments, rows.header, _scored(matcher, rows))


def _scored(matcher: Matcher, rows: Iterable[tuple[list[Any], str, str]]) -> Iterator[Scored]:
    rows, ahead = tee(rows)
    predictions = matcher.predict_stream((a, b) for _, a, b in ahead)
    for prediction, (cells, _, _) in zip(predictions, rows, strict=True):
        yield cells, prediction


def _write(arguments: argparse.Namespace, header: list[str], rows: Iterator[Scored]) -> None:
    if arguments.json:
        rows = _printed_as_json(rows)
    if arguments.out or (arguments.input and not arguments.json):
        first = next(rows)
        names = [name for name in ("score", "label") if name in first[1]]
        table = ([*cells, *map(result.get, names)] for cells, result in chain([first], rows))
        write_table(arguments.out, [*header, *(unused_name(name, header) for name in names)], table)
    for _, result in rows:
        if not arguments.json:
            print(f"{result['score']:.4f}\t{result.get('label', '')}".rstrip())


def _printed_as_json(rows: Iterable[Scored]) -> Iterator[Scored]:
    """Print the results as one list while they pass by."""
    separator = "["
    for row in rows:
        sys.stdout.write(separator + json.dumps(row[1], ensure_ascii=False))
        separator = ",\n "
        yield row
    print("]")


def add_rank(commands: Commands) -> None:
    parser = add_model_command(commands, "rank", run_rank)
    parser.add_argument("query", metavar="QUERY", help="the text to match")
    parser.add_argument("--candidates", required=True, metavar="FILE", help=TEXTS_HELP)
    add_text_column(parser, "candidates")
    parser.add_argument("--top-k", type=int, metavar="N", help="how many to show (default: all)")


def run_rank(arguments: argparse.Namespace) -> None:
    """Order candidates by how well they match a query."""
    matcher = Matcher.load(arguments.model)
    candidates = read_table(matcher, arguments.candidates, "text_b", arguments)
    hits = matcher.rank(arguments.query, candidates, arguments.top_k)
    show(arguments, hits, _hits_text(hits))


def add_search(commands: Commands) -> None:
    parser = add_model_command(commands, "search", run_search)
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


def run_search(arguments: argparse.Namespace) -> None:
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
        ResultTable.of_hits(queries, corpus, results).write(arguments.out)
    if arguments.json or not arguments.out:
        show(arguments, results, _as_text(queries.texts if arguments.queries else None, results))


def _as_text(queries: list[str] | None, results: Results) -> str:
    blocks = [_hits_text(hits) or "No match." for hits in results]
    if queries:
        blocks = [
            f"# {' '.join(q.split())}\n{hits}" for q, hits in zip(queries, blocks, strict=True)
        ]
    return "\n\n".join(blocks)


def _hits_text(hits: Sequence[Mapping[str, Any]]) -> str:
    """A line for each hit: its score, its position, its text and any other cells of its row.

    Of a text that was read in windows, it shows the one that gave the score.
    """

    def line(hit: Mapping[str, Any]) -> str:
        text = hit["text"]
        start, end = hit.get("span", (0, len(text)))
        window = "… " * (start > 0) + text[start:end] + " …" * (end < len(text.rstrip()))
        cells = (window, *hit.get("row", {}).values())
        on_one_line = (" ".join(as_text(cell).split()) for cell in cells)
        return "\t".join([f"{hit['score']:.4f}", str(hit["corpus_id"]), *on_one_line])

    return "\n".join(map(line, hits))
