import argparse

from keras_mpcnn.cli.arguments import Commands, add_command, add_model, show
from keras_mpcnn.data import read_texts
from keras_mpcnn.folder import ModelFolder
from keras_mpcnn.runtime import OnnxScorer


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "rank", run)
    add_model(parser)
    parser.add_argument("query", metavar="QUERY")
    parser.add_argument(
        "--candidates",
        required=True,
        metavar="FILE",
        help="a .txt with one text to a line, or a table",
    )
    parser.add_argument("--text", metavar="COLUMN", help="the table's column of candidates")
    parser.add_argument("--top-k", type=int, metavar="N", help="(default: all)")


def run(arguments: argparse.Namespace) -> None:
    """Order candidates by how well they match a query."""
    scorer = OnnxScorer.open(ModelFolder(arguments.model))
    candidates = read_texts(arguments.candidates, arguments.text)
    hits = scorer.rank(arguments.query, candidates, arguments.top_k)
    lines = (
        f"{hit['score']:.4f}\t{hit['corpus_id']}\t{' '.join(hit['text'].split())}" for hit in hits
    )
    show(arguments, hits, "\n".join(lines))
