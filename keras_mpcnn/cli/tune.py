import argparse
from typing import Any

import keras_mpcnn
from keras_mpcnn._utils.markdown import markdown_table
from keras_mpcnn._utils.messages import log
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
from keras_mpcnn.tasks.tables import training_table


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "tune", run)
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
    add_schedule(parser)
    add_training_data(parser)
    add_aids(parser)


def run(arguments: argparse.Namespace) -> None:
    """Search for the options that are best on dev, and save that model."""
    names = ("trials", "space", "algorithm", "preset", "vectors")
    options = {name: getattr(arguments, name) for name in names} | chosen_options(arguments)
    with resumable("To go on after the last finished trial, run the same command again."):
        matcher = keras_mpcnn.tune(
            arguments.data, arguments.out, **training_inputs(arguments), **options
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
