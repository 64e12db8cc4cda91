import argparse
import os

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import TEXTS_HELP, Commands, add_command, add_model
from keras_mpcnn.cli.columns import add_text_column, text_column
from keras_mpcnn.errors import InputError


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "serve", run, json=False)
    parser.epilog = "If MPCNN_API_KEY is set, every route but /health needs it as a bearer token."
    add_model(parser)
    parser.add_argument(
        "--host", default="127.0.0.1", help="(default: 127.0.0.1, this machine only)"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (default: 8000)")
    parser.add_argument("--corpus", metavar="FILE", help=f"for /search: {TEXTS_HELP}")
    add_text_column(parser, "the corpus")


def run(arguments: argparse.Namespace) -> None:
    """Answer HTTP requests to score, rerank and search."""
    from keras_mpcnn.serve import create_app
    from keras_mpcnn.serve.server import run_server

    api_key = os.environ.get("MPCNN_API_KEY")
    if api_key is not None and not (api_key := api_key.strip()):
        raise InputError("MPCNN_API_KEY is set, but empty.\nGive it a value, or unset it.")
    matcher = Matcher.load(arguments.model)
    matcher.predict([("a", "a")])  # a broken model fails here, before the port is taken
    corpus = None
    if arguments.corpus:
        corpus = matcher.index(arguments.corpus, **text_column(arguments))
    app = create_app(matcher, corpus, api_key=api_key)
    run_server(app, arguments.host, arguments.port, has_key=api_key is not None)
