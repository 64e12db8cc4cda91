import argparse
import shlex

from keras_mpcnn import Matcher
from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import Commands, add_command, show, user_path
from keras_mpcnn.data.demo import EXAMPLES, demo_splits
from keras_mpcnn.store.destinations import check_model_destination
from keras_mpcnn.tasks.tables import training_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "demo", run)
    parser.add_argument(
        "--out", default="demo-model", metavar="DIR", type=user_path, help="(default: demo-model)"
    )


def run(arguments: argparse.Namespace) -> None:
    """Train a finder of duplicate support requests, on a small set that comes with the package."""
    out, splits = arguments.out, demo_splits()
    check_model_destination(out)
    log.info(
        f"Training on {len(splits.train):,} model-labelled pairs of support requests. Dev and "
        "test hold only topics that training never sees."
    )
    matcher = Matcher(task="classification").fit(splits.train, splits.dev, splits.test)
    matcher.save(out)

    predictions = Matcher.load(out).predict_details(EXAMPLES)
    lines = [training_table(matcher.metrics), "", f"Scored by {out / 'model.onnx'}:"]
    for (a, b), prediction in zip(EXAMPLES, predictions, strict=True):
        lines.append(f"  {prediction['score']:.2f}  {prediction['label']:9}  {a}  |  {b}")
    lines += ["", f'Try your own: mpcnn predict {shlex.quote(str(out))} "one text" "another text"']
    show(arguments, matcher.metrics, "\n".join(lines))
