"""`link`, `dedupe` and `suggest`: the commands that find matching rows in tables."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from keras_mpcnn import Matcher
from keras_mpcnn._utils.messages import log
from keras_mpcnn.cli.arguments import (
    TEXTS_HELP,
    Commands,
    add_command,
    add_model_choice,
    add_model_command,
    add_settings,
    add_text_column,
    chosen_options,
    show,
    text_column,
    user_path,
)
from keras_mpcnn.cli.tables import add_table_output, add_two_tables, read_table
from keras_mpcnn.config import DEFAULT_VECTORS
from keras_mpcnn.data import Texts
from keras_mpcnn.data.records import read_records
from keras_mpcnn.data.results import MEMBER_COLUMNS, ResultTable, check_top_k
from keras_mpcnn.data.table import counted
from keras_mpcnn.data.writing import write_table
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.destinations import (
    check_model_destination,
    check_page_destination,
    check_table_destination,
    holds_a_model,
)


def add_link(commands: Commands) -> None:
    tables = {
        "LEFT": f"the rows that need a match: {TEXTS_HELP}",
        "RIGHT": "the rows to choose from",
    }
    parser = _add_job(commands, "link", run_link, tables)
    add_two_tables(parser, "LEFT")
    parser.add_argument(
        "--threshold", type=float, metavar="X", help="the score of a match (default: the model's)"
    )
    parser.add_argument(
        "--unique", choices=["none", "right"], default="none", help="right: use no right row twice"
    )
    parser.add_argument(
        "--top-k", type=int, default=1, metavar="N", help="above 1, also give the runners-up"
    )


def run_link(arguments: argparse.Namespace) -> None:
    """Give each row of one table its best match in another, or none."""
    check_top_k(arguments.top_k)  # before any training
    texts = [arguments.text_a or arguments.text, arguments.text_b or arguments.text]
    matcher, (left, right), options = _start(arguments, texts)
    links = matcher.link(left, right, unique=arguments.unique, top_k=arguments.top_k, **options)
    if arguments.json:
        print(json.dumps(links, ensure_ascii=False))
    if arguments.out or not arguments.json:
        ResultTable.of_links(left, right, links, arguments.top_k > 1).write(arguments.out)


def add_dedupe(commands: Commands) -> None:
    parser = _add_job(commands, "dedupe", run_dedupe, {"FILE": TEXTS_HELP})
    add_text_column(parser, "texts")
    cut = parser.add_mutually_exclusive_group()
    cut.add_argument(
        "--threshold",
        type=float,
        metavar="X",
        help="the score of a duplicate (default: the model's)",
    )
    cut.add_argument(
        "--precision", type=float, metavar="P", help="use the threshold that gave this on dev"
    )
    parser.add_argument(
        "--drop-duplicates", action="store_true", help="give only each cluster's representative"
    )


def run_dedupe(arguments: argparse.Namespace) -> None:
    """Give every row of a file a cluster, which it shares with its duplicates."""
    if arguments.precision is not None and arguments.file is None:
        raise InputError("--precision takes a MODEL that was trained on labels.\nPass --threshold.")
    matcher, (table,), options = _start(arguments, [arguments.text])
    columns: Any = matcher.dedupe(table, precision=arguments.precision, as_table=True, **options)
    added = zip(*[*columns.values()][-len(MEMBER_COLUMNS) :], strict=True)
    members = [dict(zip(MEMBER_COLUMNS, own, strict=True)) for own in added]
    sizes = [size for size in Counter(own["cluster"] for own in members).values() if size > 1]
    log.info(
        f"Rows with a duplicate: {sum(sizes):,} of {len(table):,}. Their clusters: {len(sizes):,}."
    )
    kept = [*range(len(table))]
    if arguments.drop_duplicates:
        kept = sorted({own["representative"] for own in members})
        log.info(f"Kept one row of each cluster: {len(kept):,} in all.")
    if arguments.json:
        print(json.dumps([members[row] for row in kept]))
    if arguments.out or not arguments.json:
        ResultTable.with_columns(table, members, MEMBER_COLUMNS).only(kept).write(arguments.out)


def _add_job(
    commands: Commands, name: str, run: Any, tables: dict[str, str]
) -> argparse.ArgumentParser:
    parser = add_command(commands, name, run)
    parser.usage = f"%(prog)s [MODEL] {' '.join(tables)} [options]"
    parser.set_defaults(tables=[table.lower() for table in tables])
    parser.add_argument("model", metavar="MODEL", help="a model folder (default: learn one here)")
    # The last is optional, and `_start` moves the others up. With nargs="?", argparse would lose
    # a file that follows an option.
    for table, meaning in tables.items():
        last = parser.add_argument(table.lower(), metavar=table, help=meaning)
    last.required = False
    add_table_output(parser)
    parser.add_argument(
        "--report", metavar="PAGE", type=user_path, help="an .html page to check the result by"
    )
    parser.add_argument(
        "--labels", metavar="FILE", help="your answers: a file from suggest, or two columns of ids"
    )
    parser.add_argument("--same", metavar="COLUMNS", help="must be equal in a match, unless empty")
    learning: Any = parser.add_argument_group("with no MODEL")
    learning.add_argument(
        "--save-model", metavar="DIR", type=user_path, help="keep the model, with its ONNX file"
    )
    add_model_choice(learning)
    learning.add_argument("--seed", type=int, metavar="N", help="the random seed (default: 0)")
    add_settings(learning)
    return parser


def _start(
    arguments: argparse.Namespace, texts: list[str | None]
) -> tuple[Matcher, list[Texts], dict[str, Any]]:
    """The model, loaded or learned from the tables, the tables, and the job's options."""
    given = [arguments.model, *(getattr(arguments, name) for name in arguments.tables)]
    model, files = (None, given[:-1]) if given[-1] is None else (given[0], given[1:])
    if model is None and holds_a_model(user_path(files[0])):
        raise InputError(
            f"{files[0]}: this is a model, so a table is missing.\n"
            f"Give {' and '.join(arguments.tables).upper()} after it."
        )
    check_table_destination(arguments.out, *files, arguments.labels)
    if arguments.report:
        check_page_destination(arguments.report, *files, arguments.labels)
    options = {name: getattr(arguments, name) for name in ("threshold", "same", "report")}
    if model is None:
        return *_learned(arguments, files, texts), options

    is_chosen = (arguments.preset, arguments.vectors) != ("default", DEFAULT_VECTORS)
    if is_chosen or arguments.save_model or chosen_options(arguments):
        raise InputError(
            "--save-model, --preset, --vectors, --seed and --set are for learning a new model.\n"
            "Leave them out, or leave out MODEL."
        )
    matcher = Matcher.load(model)
    roles = zip(files, ("text_a", "text_b"), texts, strict=False)
    tables = [read_table(matcher, file, role, arguments, text=text) for file, role, text in roles]
    skip = {"skip_bad_rows": arguments.skip_bad_rows}
    return matcher, tables, options | skip | {"labels": arguments.labels}


def _learned(
    arguments: argparse.Namespace, files: list[str], texts: list[str | None]
) -> tuple[Matcher, list[Texts]]:
    if folder := arguments.save_model:
        check_model_destination(folder, arguments.out, arguments.report)
    matcher = Matcher(arguments.preset, arguments.vectors, **chosen_options(arguments))
    tables = [
        read_records(file, **text_column(arguments) | {"text": text})
        for file, text in zip(files, texts, strict=True)
    ]
    for table in tables if arguments.same else ():
        table.positions_of(arguments.same, "same")  # a mistyped name fails before the training
    right = tables[1] if tables[1:] else None
    matcher.fit(
        tables[0], right=right, labels=arguments.labels, skip_bad_rows=arguments.skip_bad_rows
    )
    with tempfile.TemporaryDirectory() as scratch:  # its ONNX file scores far faster than Keras
        matcher.save(saved := folder or Path(scratch, "model"))
        matcher = Matcher.load(saved)
    if folder:
        log.info(f"Saved the model in {folder}.")
    return matcher, tables


def add_suggest(commands: Commands) -> None:
    parser = add_model_command(commands, "suggest", run_suggest)
    parser.add_argument("file", metavar="FILE", help=TEXTS_HELP)
    # Not nargs="?", with which argparse loses a file that follows an option.
    parser.add_argument("right", metavar="RIGHT", help="if given, pairs cross").required = False
    parser.add_argument(
        "--count", type=int, default=100, metavar="N", help="how many pairs (default: 100)"
    )
    parser.add_argument("--exclude", metavar="LABELLED", help="pairs that are labelled already")
    add_two_tables(parser, "FILE")
    add_table_output(parser, required=True)


def run_suggest(arguments: argparse.Namespace) -> None:
    """Write the pairs that are most worth labelling, with an empty column for the labels."""
    matcher = Matcher.load(arguments.model)
    check_table_destination(arguments.out, arguments.file, arguments.right, arguments.exclude)
    pairs = matcher.suggest(
        arguments.file,
        arguments.right,
        count=arguments.count,
        exclude=arguments.exclude,
        text_a=arguments.text_a,
        text_b=arguments.text_b,
        **text_column(arguments),
    )
    header = [*pairs[0]] if pairs else ["text_a", "text_b", "label"]
    write_table(arguments.out, header, ([*pair.values()] for pair in pairs))
    show(
        arguments,
        pairs,
        f"Wrote {counted(len(pairs), 'pair')} to {arguments.out}. Fill in each label, with 1 for a "
        "match and 0 for none. Then pass that file as --labels, or train on it.",
    )
