"""`export` and `serve`: the commands that hand a model to other programs."""

import argparse
import os

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import (
    TEXTS_HELP,
    Commands,
    add_model_command,
    add_text_column,
    show,
    text_column,
    user_path,
)
from keras_mpcnn.errors import InputError
from keras_mpcnn.export.request import FORMATS


def add_export(commands: Commands) -> None:
    parser = add_model_command(commands, "export", run_export)
    parser.add_argument(
        "--out", required=True, metavar="PATH", type=user_path, help="the file or folder to write"
    )
    parser.add_argument(
        "--format", choices=FORMATS, help="(default: keras for .keras, litert for .tflite, or onnx)"
    )
    parser.add_argument("--quantize", choices=["int8"], help="a smaller ONNX file, in 8 bits")
    parser.add_argument(
        "--input",
        choices=["text", "ids"],
        help="ids needs only standard operators (default: text, where the format can take it)",
    )
    parser.add_argument(
        "--encoder", action="store_true", help="map a text to the vector that search shortlists by"
    )


def run_export(arguments: argparse.Namespace) -> None:
    """Write a model for another runtime, verified against Keras."""
    kind = {name: getattr(arguments, name) for name in ("quantize", "input", "encoder")}
    report = Matcher.load(arguments.model).export(arguments.out, arguments.format, **kind)
    original = "the vectors that search uses" if arguments.encoder else "Keras"
    lines = [
        f"{report['path']}: {report['bytes'] / 1e6:.1f} MB. Its largest difference from {original} "
        f"is {report['difference']:.1e}, over {report['texts']} texts."
    ]
    if report["vocabulary"]:
        lines.append(f"It takes token ids, which {report['vocabulary']} defines.")
    if report["format"] == "keras":
        lines.append("Import keras_mpcnn.layers before keras.models.load_model.")
    show(arguments, report, "\n".join(lines))


def add_serve(commands: Commands) -> None:
    parser = add_model_command(commands, "serve", run_serve, json=False)
    parser.epilog = "If MPCNN_API_KEY is set, every route but /health needs it as a bearer token."
    parser.add_argument(
        "--host", default="127.0.0.1", help="(default: 127.0.0.1, this machine only)"
    )
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one (default: 8000)")
    parser.add_argument("--corpus", metavar="FILE", help=f"for /search: {TEXTS_HELP}")
    add_text_column(parser, "the corpus")


def run_serve(arguments: argparse.Namespace) -> None:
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
