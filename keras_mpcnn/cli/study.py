import argparse
from typing import Any

import keras_mpcnn
from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import (
    DATA_HELP,
    Commands,
    add_command,
    add_schedule,
    add_settings,
    add_splits,
    chosen_options,
    resumable,
    show,
    user_path,
)
from keras_mpcnn.cli.columns import add_columns, pair_columns


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "study", run)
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
    add_schedule(parser)
    add_settings(parser)
    add_columns(parser)


def run(arguments: argparse.Namespace) -> None:
    """Compare variants of a model, each trained under the same configurations."""
    given = {
        name: getattr(arguments, name) for name in ("data", "dev", "test", "vectors", "trials")
    }
    options: dict[str, Any] = chosen_options(arguments) | dict(pair_columns(arguments))
    with resumable("To go on after the last finished run, run the same command again."):
        results = keras_mpcnn.study(arguments.file, arguments.out, **given, **options)

    from keras_mpcnn.tuning.study_report import study_text

    log.info(f"The report is {arguments.out / 'study.html'}, with Markdown and JSON beside it.")
    show(arguments, results, study_text(results))
