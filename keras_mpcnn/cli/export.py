import argparse

from keras_mpcnn import Matcher
from keras_mpcnn.cli.arguments import Commands, add_command, add_model, show, user_path
from keras_mpcnn.export.request import FORMATS


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "export", run)
    add_model(parser)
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


def run(arguments: argparse.Namespace) -> None:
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
