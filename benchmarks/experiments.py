"""Trainings over several seeds, kept as they end so that an interrupted benchmark goes on."""

import argparse
import csv
import gc
import json
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn import Matcher, Pairs, read_pairs
from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import Splits, read_splits
from keras_mpcnn.data.benchmarks import BENCHMARKS
from keras_mpcnn.tasks.metrics import calibration_error


@dataclass(frozen=True)
class Experiment:
    data: str
    preset: str
    reference: str  # the figure to print beside ours
    options: dict[str, Any] = field(default_factory=dict)
    seeds: Sequence[int] = (0, 1, 2)

    @property
    def name(self) -> str:
        return f"{self.preset}-{self.data}"


def data_file(name: str) -> Path:
    """These sets are not downloaded. The guides that report them describe their files."""
    if not (path := Path(os.environ.get("MPCNN_DATA", "data"), name)).is_file():
        raise SystemExit(f"{path} is missing. Set MPCNN_DATA to the folder that holds {name}.")
    return path


def splits_of(name: str) -> Splits:
    """A benchmark, or a folder of $MPCNN_DATA with train.csv, dev.csv and test.csv."""
    if name in BENCHMARKS:
        return read_splits(name)
    files = [data_file(f"{name}/{split}.csv") for split in ("train", "dev", "test")]
    with files[0].open(encoding="utf-8", newline="") as file:
        header = next(csv.reader(file))
    a, b = ([c for c in header if c.startswith(side)] or None for side in ("left_", "right_"))
    return Splits(*(read_pairs(path, text_a=a, text_b=b) for path in files))


def calibration_error_on(matcher: Matcher, pairs: Pairs | None) -> float:
    assert pairs and pairs.labels
    is_positive = [label == matcher.labels[1] for label in pairs.labels]
    return calibration_error(matcher.predict(pairs), np.array(is_positive))


def with_calibration(matcher: Matcher, test: Pairs | None) -> dict[str, Any]:
    """What training measured and, for two classes, the expected calibration error on test."""
    is_binary = matcher.task == "classification" and len(matcher.labels) == 2
    return matcher.metrics | {"ece": calibration_error_on(matcher, test) if is_binary else None}


def calibration_cell(runs: Sequence[dict[str, Any]]) -> str:
    return " ".join(f"{run['ece']:.3f}" for run in runs if run.get("ece") is not None)


def parser(description: str | None, parts: Sequence[str], out: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--out", type=Path, default=Path("runs", out), help="delete it to start afresh"
    )
    parser.add_argument("--only", nargs="+", choices=parts)
    return parser


def run_all(
    experiments: Sequence[Experiment], arguments: argparse.Namespace, heading: str, **shared: Any
) -> None:
    rows = [["set", "preset", "metrics", "ours, mean", "first metric by seed", "baseline", heading]]
    rows[0].append("calibration error")
    for experiment in experiments:
        if arguments.only and experiment.name not in arguments.only:
            continue
        runs = [_run(experiment, seed, arguments.out, shared) for seed in experiment.seeds]
        names = list(runs[0]["test"])[:2]
        means = (statistics.mean(run["test"][name] for run in runs) for name in names)
        rows.append(
            [
                experiment.data,
                experiment.preset,
                " / ".join(names),
                " / ".join(f"{mean:.4f}" for mean in means),
                " ".join(f"{run['test'][names[0]]:.4f}" for run in runs),
                f"{runs[0]['baseline']['test'][names[0]]:.4f}",
                experiment.reference,
                calibration_cell(runs),
            ]
        )
    print(markdown_table(rows))


def _run(experiment: Experiment, seed: int, out: Path, shared: dict[str, Any]) -> dict[str, Any]:
    result = out / f"{experiment.name}-{seed}.json"

    def train() -> dict[str, Any]:
        checkpoint = result.with_suffix(".checkpoint")
        matcher = Matcher(experiment.preset, seed=seed, **shared, **experiment.options)
        splits = splits_of(experiment.data)
        data = splits.train, splits.dev, splits.test
        matcher.fit(*data, checkpoint=checkpoint, resume=checkpoint.exists())
        checkpoint.unlink()
        return with_calibration(matcher, splits.test)

    return kept(result, train)


def kept(path: Path, train: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The result at `path`, which is trained only if it is not there yet."""
    if not path.exists():
        atomic.write(path, json.dumps(train(), indent=2).encode())
        gc.collect()  # Keras's graphs hold each other, and are large
    return json.loads(path.read_bytes())


def kept_model(path: Path, train: Callable[[], Matcher]) -> Matcher:
    """The model at `path`, which is trained only if it is not there yet."""
    if not path.exists():
        train().save(path)
        gc.collect()
    return Matcher.load(path)
