import argparse

from keras_mpcnn.cli.arguments import Commands, add_command, add_model, show, user_path
from keras_mpcnn.matcher import Matcher


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "export", run)
    add_model(parser)
    parser.add_argument("--out", required=True, metavar="PATH", type=user_path)
    parser.add_argument("--format", default="onnx", choices=["onnx", "savedmodel"])


def run(arguments: argparse.Namespace) -> None:
    """Write a model for another runtime, verified against Keras."""
    report = Matcher.load(arguments.model).export(arguments.out, arguments.format)
    text = (
        f"{report['path']}: {report['bytes'] / 1e6:.1f} MB. Its largest difference from Keras is "
        f"{report['difference']:.1e}, over {report['texts']} texts."
    )
    show(arguments, report, text)
