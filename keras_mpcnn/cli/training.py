"""`train`, `tune` and `study`: the commands that train models."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras_mpcnn
from keras_mpcnn import Matcher
from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn._utils.messages import import_keras_quietly, log
from keras_mpcnn._utils.workers import is_chief
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_columns,
    add_command,
    add_settings,
    add_splits,
    add_training_data,
    chosen_options,
    pair_columns,
    show,
    user_path,
)
from keras_mpcnn.store.destinations import check_model_destination, check_not_an_input
from keras_mpcnn.tasks.tables import training_table


def add_train(commands: Commands) -> None:
    parser = add_command(commands, "train", run_train)
    parser.add_argument(
        "--out", required=True, metavar="DIR", type=user_path, help="the model folder to write"
    )
    _add_schedule(parser)
    parser.add_argument(
        "--resume", action="store_true", help="go on from an interrupted run's last epoch"
    )
    parser.add_argument("--tensorboard", metavar="DIR", type=user_path, help="write logs there")
    add_training_data(parser)
    aids = _add_aids(parser)
    aids.add_argument("--right", metavar="TABLE", help="learn to link DATA's rows to these")
    aids.add_argument("--labels", metavar="FILE", help="your answers for some pairs of the rows")


def run_train(arguments: argparse.Namespace) -> None:
    """Train a model, and save it with a verified ONNX file."""
    out = arguments.out
    matcher = Matcher(arguments.preset, arguments.vectors, **chosen_options(arguments))
    check_not_an_input(out, [arguments.teacher])  # a model may replace the one that it continues
    check_model_destination(out, arguments.tensorboard)
    checkpoint = out.resolve().with_name(f"{out.resolve().name}.checkpoint")
    with _resumable("To go on from the last finished epoch, run the same command with --resume."):
        matcher.fit(
            arguments.data,
            right=arguments.right,
            labels=arguments.labels,
            checkpoint=checkpoint,
            resume=arguments.resume,
            callbacks=_tensorboard(arguments.tensorboard),
            **_training_inputs(arguments),
        )
        if not is_chief():
            return
        matcher.save(out)
    checkpoint.unlink(missing_ok=True)
    epoch = f" from epoch {matcher.metrics['best_epoch']}" * bool(matcher.metrics["history"])
    log.info(f"Saved the model{epoch} in {out}.")
    has_results = matcher.metrics["baseline"]  # a model from no labels has none
    show(
        arguments,
        matcher.metrics,
        training_table(matcher.metrics)
        if has_results
        else "No metrics, as no labelled pairs were held out.",
    )


def _tensorboard(logs: Path | None) -> list[Any]:
    if logs is None:
        return []
    atomic.check_writable(logs / "train")
    import_keras_quietly()

    import keras

    return [keras.callbacks.TensorBoard(str(logs), write_graph=False)]


def add_tune(commands: Commands) -> None:
    parser = add_command(commands, "tune", run_tune)
    parser.add_argument(
        "--out", required=True, metavar="DIR", type=user_path, help="the winner lands in DIR/best"
    )
    parser.add_argument(
        "--trials", type=int, default=20, metavar="N", help="how many in all (default: 20)"
    )
    parser.add_argument(
        "--space", metavar="FILE", type=user_path, help="a TOML file of what to search"
    )
    parser.add_argument(
        "--algorithm",
        default="random",
        choices=["random", "hyperband", "bayesian"],
        help="how to choose the trials (default: random)",
    )
    parser.add_argument("--resume", action="store_true", help="not needed: a search always resumes")
    _add_schedule(parser)
    add_training_data(parser)
    _add_aids(parser)


def run_tune(arguments: argparse.Namespace) -> None:
    """Search for the options that are best on dev, and save that model."""
    names = ("trials", "space", "algorithm", "preset", "vectors")
    options = {name: getattr(arguments, name) for name in names} | chosen_options(arguments)
    with _resumable("To go on after the last finished trial, run the same command again."):
        matcher = keras_mpcnn.tune(
            arguments.data, arguments.out, **_training_inputs(arguments), **options
        )
    if matcher:
        log.info(f"Saved the winner in {arguments.out / 'best'}, and a plot beside it.")
        tables = _trials_table(matcher.metrics), training_table(matcher.metrics)
        show(arguments, matcher.metrics, "\n\n".join(tables))


def _trials_table(metrics: dict[str, Any]) -> str:
    trials = metrics["trials"]
    options = list({name: None for trial in trials for name in trial["options"]})
    names = [name for name in metrics["dev"] if name != "top_1"][:2]  # trials are judged on pairs
    rows = [["trial", *options, *(f"dev {name}" for name in names), ""]]
    for trial in trials:
        values = [trial["options"].get(name, "") for name in options]
        notes = {
            "untuned": trial["trial"] == 1,
            "diverged": trial["diverged"],
            "winner": trial["trial"] == metrics["best_trial"],
        }
        rows.append(
            [
                str(trial["trial"]),
                *(f"{value:.3g}" if isinstance(value, float) else str(value) for value in values),
                *(f"{trial['dev'][name]:.4f}" if trial["dev"] else "" for name in names),
                ", ".join(note for note, applies in notes.items() if applies),
            ]
        )
    return markdown_table(rows)


def add_study(commands: Commands) -> None:
    parser = add_command(commands, "study", run_study)
    parser.add_argument(
        "file", metavar="FILE", type=user_path, help="a study, such as those in tuning/studies"
    )
    parser.add_argument(
        "--out", required=True, metavar="DIR", type=user_path, help="for the runs and the report"
    )
    parser.add_argument("--data", metavar="DATA", help=f"in place of the file's: {DATA_HELP}")
    parser.add_argument("--vectors", help="in place of the file's")
    parser.add_argument("--trials", type=int, metavar="N", help="in place of the file's")
    add_splits(parser)
    _add_schedule(parser)
    add_settings(parser)
    add_columns(parser)


def run_study(arguments: argparse.Namespace) -> None:
    """Compare variants of a model, each trained under the same configurations."""
    given = {
        name: getattr(arguments, name) for name in ("data", "dev", "test", "vectors", "trials")
    }
    options: dict[str, Any] = chosen_options(arguments) | dict(pair_columns(arguments))
    with _resumable("To go on after the last finished run, run the same command again."):
        results = keras_mpcnn.study(arguments.file, arguments.out, **given, **options)

    from keras_mpcnn.tuning.study_report import study_text

    log.info(f"The report is {arguments.out / 'study.html'}, with Markdown and JSON beside it.")
    show(arguments, results, study_text(results))


def _add_aids(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("with few labels, or none")
    group.add_argument(
        "--teacher", metavar="NAME", help="a model folder of ours, minilm, or a hub encoder"
    )
    group.add_argument("--unlabelled", metavar="FILE", help="more texts or pairs for the teacher")
    group.add_argument("--init", metavar="MODEL", type=user_path, help="a model to train further")
    return group


def _add_schedule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--epochs", type=int, metavar="N", help="run exactly N (default: until dev stops improving)"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the random seed (default: 0)")


def _training_inputs(arguments: argparse.Namespace) -> dict[str, Any]:
    """The flags of `add_training_data` and `_add_aids` that name data, as keyword arguments."""
    names = ("dev", "test", "teacher", "unlabelled", "init")
    return {name: getattr(arguments, name) for name in names} | dict(pair_columns(arguments))


@contextmanager
def _resumable(how: str) -> Iterator[None]:
    """Have Ctrl-C say how to go on."""
    try:
        yield
    except KeyboardInterrupt as interruption:
        interruption.add_note(how)
        raise
