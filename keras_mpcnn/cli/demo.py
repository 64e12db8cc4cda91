import argparse
import shlex

from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import Commands, add_command, show, user_path
from keras_mpcnn.data.demo import EXAMPLES, demo_splits
from keras_mpcnn.matcher import Matcher
from keras_mpcnn.runtime import OnnxScorer
from keras_mpcnn.store import folder
from keras_mpcnn.tasks.evaluation import metrics_table, splits_of


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "demo", run)
    parser.add_argument(
        "--out", default="demo-model", metavar="DIR", type=user_path, help="(default: demo-model)"
    )


def run(arguments: argparse.Namespace) -> None:
    """Train a finder of duplicate support requests, on a small set that comes with the package."""
    out, splits = arguments.out, demo_splits()
    folder.check_destination(out)
    log.info(
        f"Training on {len(splits.train):,} model-labelled pairs of support requests. Dev and "
        "test hold only topics that training never sees."
    )
    matcher = Matcher(task="classification").fit(splits.train, splits.dev, splits.test)
    matcher.save(out)

    text_a, text_b = zip(*EXAMPLES, strict=True)
    predictions = OnnxScorer.open(folder.ModelFolder(out)).predictions(text_a, text_b)
    lines = [metrics_table(splits_of(matcher.metrics)), "", f"Scored by {out / folder.ONNX}:"]
    for (a, b), prediction in zip(EXAMPLES, predictions, strict=True):
        lines.append(f"  {prediction['score']:.2f}  {prediction['label']:9}  {a}  |  {b}")
    lines += ["", f'Try your own: mpcnn predict {shlex.quote(str(out))} "one text" "another text"']
    show(arguments, matcher.metrics, "\n".join(lines))
