"""Trainings over several seeds, kept as they end so that an interrupted benchmark goes on."""

import argparse
import gc
import json
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from keras_mpcnn import Matcher
from keras_mpcnn._utils import atomic
from keras_mpcnn._utils.markdown import markdown_table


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
            ]
        )
    print(markdown_table(rows))


def _run(experiment: Experiment, seed: int, out: Path, shared: dict[str, Any]) -> dict[str, Any]:
    result = out / f"{experiment.name}-{seed}.json"

    def train() -> dict[str, Any]:
        checkpoint = result.with_suffix(".checkpoint")
        matcher = Matcher(experiment.preset, seed=seed, **shared, **experiment.options)
        matcher.fit(experiment.data, checkpoint=checkpoint, resume=checkpoint.exists())
        checkpoint.unlink()
        return matcher.metrics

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
