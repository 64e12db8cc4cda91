import argparse
from pathlib import Path
from typing import Any

from keras_mpcnn import Matcher
from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.quiet_import import import_keras_quietly
from keras_mpcnn._utils.workers import is_chief
from keras_mpcnn.cli.arguments import (
    Commands,
    add_aids,
    add_command,
    add_schedule,
    add_training_data,
    chosen_options,
    resumable,
    show,
    training_inputs,
    user_path,
)
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.destinations import check_model_destination, check_not_an_input
from keras_mpcnn.tasks.tables import training_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "train", run)
    parser.add_argument(
        "--out", required=True, metavar="DIR", type=user_path, help="the model folder to write"
    )
    add_schedule(parser)
    parser.add_argument(
        "--resume", action="store_true", help="go on from an interrupted run's last epoch"
    )
    parser.add_argument("--tensorboard", metavar="DIR", type=user_path, help="write logs there")
    add_training_data(parser)
    add_aids(parser)


def run(arguments: argparse.Namespace) -> None:
    """Train a model, and save it with a verified ONNX file."""
    out = arguments.out
    matcher = Matcher(arguments.preset, arguments.vectors, **chosen_options(arguments))
    _check_destination(arguments)
    checkpoint = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    with resumable("To go on from the last finished epoch, run the same command with --resume."):
        matcher.fit(
            arguments.data,
            checkpoint=checkpoint,
            resume=arguments.resume,
            callbacks=_tensorboard(arguments.tensorboard),
            **training_inputs(arguments),
        )
        if not is_chief():
            return
        matcher.save(out)
    checkpoint.unlink(missing_ok=True)
    log.info(f"Saved the model from epoch {matcher.metrics['best_epoch']} in {out}.")
    has_results = matcher.metrics["baseline"]  # a model from no labels has none
    show(
        arguments,
        matcher.metrics,
        training_table(matcher.metrics) if has_results else "No metrics, as there were no labels.",
    )


def _check_destination(arguments: argparse.Namespace) -> None:
    out, logs = arguments.out, arguments.tensorboard
    check_not_an_input(out, [arguments.teacher])  # a model may replace the one that it continues
    if logs and logs.resolve().is_relative_to(out.resolve()):
        raise InputError(
            f"{logs}: this is inside {out}, which holds nothing but the model.\n"
            "Give --tensorboard a folder of its own."
        )
    check_model_destination(out)


def _tensorboard(logs: Path | None) -> list[Any]:
    if logs is None:
        return []
    atomic.check_writable(logs / "train")
    import_keras_quietly()

    import keras

    return [keras.callbacks.TensorBoard(str(logs), write_graph=False)]
