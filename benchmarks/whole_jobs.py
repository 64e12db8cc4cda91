"""`link` and `dedupe` of large tables, as whole processes: time, memory and accuracy.

Splink and semhash are no dependencies of ours. Their parts need Splink 5 and semhash, and the
part for Spark needs our `spark` extra and Java.
"""

import csv
import json
import logging
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.experiments import data_file, parser
from benchmarks.linking import SPLITS
from benchmarks.processes import python_usage, usage
from benchmarks.record_tables import Tables, generated_people, generated_products, written
from benchmarks.search import msrp_clusters, real_texts
from benchmarks.tables import PAIR_FIELDS
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import Texts
from keras_mpcnn.jobs import deduplicating
from keras_mpcnn.jobs.candidates import Candidates
from keras_mpcnn.jobs.deduplicating import pair_counts, summarize_pair_counts
from keras_mpcnn.retrieval.retriever import Retriever

ROWS = 100_000
_CHECKED = 3000  # rows whose result is compared with that of a thorough search
_HEADER = ["", "seconds", "CPU seconds", "peak MB", "precision", "recall"]


def model(arguments: Namespace, data: str, clone: Path | None = None) -> Path:
    """The fast model, trained by this package or by that of another clone."""
    if not (path := arguments.out / f"{data}{'-other' * bool(clone)}").exists():
        given: list[object] = [data]
        if data == "amazon-google":
            train, dev, test = (data_file(f"{data}/{name}.csv").resolve() for name in SPLITS)
            a, b = map(",".join, PAIR_FIELDS.values())
            given = [train, "--dev", dev, "--test", test, "--text-a", a, "--text-b", b]
        usage("train", *given, "--out", path, clone=clone)
    return path


def contenders(arguments: Namespace) -> Iterator[tuple[str, Path | None]]:
    yield "ours", None
    if arguments.against:
        yield str(arguments.against), arguments.against


def link(arguments: Namespace, counts: Sequence[int] = (ROWS,)) -> None:
    rows, out = [_HEADER], arguments.out / "links.csv"
    for count in counts:
        files = _files(arguments.out, tables := generated_products(count))
        for name, clone in contenders(arguments):
            folder = model(arguments, "amazon-google", clone)
            used = usage("link", folder, *files, "--unique", "right", "--out", out, clone=clone)
            rows.append(_row(f"{name}, {count:,} a side", used, _link_figures(out, tables)))
    print(markdown_table(rows))


def million(arguments: Namespace) -> None:
    link(Namespace(**vars(arguments) | {"against": None}), (ROWS, 10 * ROWS))


def dedupe(arguments: Namespace) -> None:
    rows, out, path = [_HEADER], arguments.out / "clusters.csv", _sentences(arguments.out)
    for name, clone in contenders(arguments):
        used = usage("dedupe", model(arguments, "msrp", clone), path, "--out", out, clone=clone)
        rows.append(_row(name, used, _msrp_figures(_column(out, "cluster"))))
        out.unlink()  # a release writes over its own results only
    print(markdown_table(rows))


def semhash(arguments: Namespace) -> None:
    out, path = arguments.out / "semhash.json", _sentences(arguments.out)
    used = python_usage("-m", "benchmarks.peer_jobs", "semhash", path, out)
    row = _row("semhash", used, _msrp_figures(json.loads(out.read_bytes())))
    print(markdown_table([_HEADER, row]))


def splink(arguments: Namespace) -> None:
    """With no labels, so both first learn from the tables."""
    rows, out = [_HEADER], arguments.out / "people.csv"
    two, half = generated_people(ROWS), generated_people(ROWS // 2)
    copies = {(row, ROWS // 2 + row) for row in range(ROWS // 2)}
    for job, tables in (
        ("link", two),
        ("dedupe", Tables([*half.left, *(half.right or ())], None, copies)),
    ):
        files = _files(arguments.out, tables)
        used = usage(job, *files, "--out", out)
        if tables.right:
            figures = _link_figures(out, tables)
        else:
            figures = _cluster_figures(_column(out, "cluster"), [*range(ROWS // 2)] * 2)
        rows.append(_row(job, used, figures))
        used = python_usage("-m", "benchmarks.peer_jobs", "splink", *files, out)
        found = {(a, b) for a, b in json.loads(out.read_bytes())}
        rows.append(_row(f"Splink, {job}", used, _pair_figures(found, tables)))
        out.unlink()
    print(markdown_table(rows))


def losses(arguments: Namespace) -> None:
    """What the approximate shortlist and the bound lose, against a thorough search scored whole."""
    tables, matcher = generated_products(ROWS), Matcher.load(model(arguments, "amazon-google"))
    left, right = (matcher._read_rows(rows, {}).texts for rows in (tables.left, tables.right))
    scorer, threshold, index = matcher._scorer(), matcher.thresholds["link"], matcher.index(right)
    rows, scores = Candidates.of(scorer, left[:_CHECKED], index).scored()
    thorough = np.where(scores[:, 0] >= threshold, rows[:, 0], -1)
    links = matcher.link(left, index)[:_CHECKED]
    found = np.array([-1 if own["right_id"] is None else own["right_id"] for own in links])
    truth = np.array([b for _, b in sorted(tables.matches)[:_CHECKED]])
    print(
        f"link: {np.mean(found == thorough):.3f} of the rows get the same result. The right one: "
        f"{np.mean(found == truth):.3f}, and {np.mean(thorough == truth):.3f} when thorough."
    )

    texts, matcher = real_texts(ROWS), Matcher.load(model(arguments, "msrp"))
    scorer, threshold = matcher._scorer(), matcher.thresholds["dedupe"]
    index = Retriever.of(deduplicating.embedder_of(scorer), texts)
    near = index.shortlist(texts[:_CHECKED], index.vectors[:_CHECKED], deduplicating.NEIGHBOURS + 1)
    near = near.only(near.rows != np.arange(_CHECKED)[:, None])
    thorough = np.flatnonzero((index.scores(scorer, texts[:_CHECKED], near) >= threshold).any(1))
    job = deduplicating.dedupe(scorer, Texts(texts), threshold)
    share = np.isin(thorough, job.pairs[job.scores >= threshold]).mean()
    print(f"dedupe: of {len(thorough)} rows that have a match, {share:.3f} meet one.")


def spark(arguments: Namespace) -> None:
    """In local mode. With small tasks, the rows go to buckets as those of a huge table do."""
    from pyspark.sql import SparkSession

    from keras_mpcnn.spark import link as link_on_spark

    files = _files(arguments.out, generated_products(ROWS))
    matcher = Matcher.load(model(arguments, "amazon-google"))
    alone: Any = matcher.link(*files, as_table=True)
    settings = {"ui.enabled": "false", "driver.host": "127.0.0.1", "driver.memory": "4g"}
    settings |= {"pyspark.python": sys.executable, "sql.shuffle.partitions": "4"}
    builder = SparkSession.builder.master("local[*]")
    session = builder.config(map={f"spark.{k}": v for k, v in settings.items()}).getOrCreate()
    frames = [session.read.csv(str(path), header=True, escape='"') for path in files]
    rows = [["rows a task", "seconds", "the same as on one machine", "the right row"]]
    for size in (250_000, 10_000):
        started = time.perf_counter()
        found = link_on_spark(matcher, *frames, rows_per_task=size).toArrow().to_pydict()
        seconds, matches = time.perf_counter() - started, np.array(found["match_id"])
        shares = (np.mean(matches == np.array(own)) for own in (alone["match_id"], found["id"]))
        rows.append([f"{size:,}", f"{seconds:.0f}", *(f"{share:.3f}" for share in shares)])
    print(markdown_table(rows))


def _files(folder: Path, tables: Tables) -> list[Path]:
    sides = zip(("left.csv", "right.csv"), (tables.left, tables.right), strict=True)
    return [written(folder / name, rows) for name, rows in sides if rows]


def _sentences(folder: Path) -> Path:
    """Those of MSRP's test set come first, since their true clusters are known."""
    texts = [*dict.fromkeys([*msrp_clusters(), *real_texts(ROWS)])][:ROWS]
    (path := folder / "texts.txt").write_text("\n".join(texts), "utf-8")
    return path


def _column(path: Path, name: str) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def _link_figures(path: Path, tables: Tables) -> tuple[float, float]:
    name = next(iter(tables.left[0]))
    places = {row[name]: place for place, row in enumerate(tables.right or ())}
    ids = enumerate(_column(path, f"match_{name}"))
    return _pair_figures({(row, places[own]) for row, own in ids if own}, tables)


def _pair_figures(found: set[tuple[int, int]], tables: Tables) -> tuple[float, float]:
    right = len(found & tables.matches)
    return right / len(found), right / len(tables.matches)


def _msrp_figures(clusters: Sequence[Any]) -> tuple[float, float]:
    truth = [*msrp_clusters().values()]
    return _cluster_figures(clusters[: len(truth)], truth)


def _cluster_figures(clusters: Sequence[Any], truth: Sequence[int]) -> tuple[float, float]:
    figures = summarize_pair_counts(pair_counts([*map(int, clusters)], truth))
    return figures["precision"], figures["recall"]


def _row(name: str, used: Sequence[float], figures: Sequence[float]) -> list[str]:
    return [name, *(f"{own:,.0f}" for own in used), *(f"{own:.4f}" for own in figures)]


PARTS = {part.__name__: part for part in (link, dedupe, semhash, splink, million, losses, spark)}

if __name__ == "__main__":
    command = parser(__doc__, list(PARTS), "whole-jobs")
    command.add_argument("--against", type=Path, help="another clone, to run link and dedupe too")
    given = command.parse_args()
    given.out = given.out.resolve()
    given.out.mkdir(parents=True, exist_ok=True)
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for part in given.only or PARTS:
        PARTS[part](given)
        print(flush=True)
