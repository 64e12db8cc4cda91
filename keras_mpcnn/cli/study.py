import argparse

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
from keras_mpcnn.cli.columns import add_columns, read_options
from keras_mpcnn.prepare.sources import gather
from keras_mpcnn.tuning.study_file import read_study
from keras_mpcnn.tuning.workspace import check_workspace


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
    given = {name: getattr(arguments, name) for name in ("data", "vectors", "trials")}
    overrides = {name: value for name, value in given.items() if value is not None}
    study = read_study(arguments.file, overrides, chosen_options(arguments))
    check_workspace(arguments.out, "runs")
    sources = gather(study.data, arguments.dev, arguments.test, read_options(arguments))

    from keras_mpcnn.tuning.study import run_study
    from keras_mpcnn.tuning.study_report import study_text

    with resumable("To go on after the last finished run, run the same command again."):
        results = run_study(study, sources, arguments.out)
    log.info(f"The report is {arguments.out / 'study.html'}, with Markdown and JSON beside it.")
    show(arguments, results, study_text(results))
