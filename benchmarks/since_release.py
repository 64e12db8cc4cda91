"""Whole commands, in turns with the same commands of an earlier release.

RELEASE is that release's `mpcnn` program, installed in an environment of its own.
"""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.search import real_texts
from keras_mpcnn import read_pairs
from keras_mpcnn._utils.formatting import markdown_table

JOBS = {
    "train": ("train on 300 pairs", "train ../pairs.csv --out model"),
    "dedupe": ("dedupe of 100,000 texts", "dedupe msrp ../texts.txt"),
}


def seconds(program: Sequence[str], command: str, folder: Path) -> float:
    started = time.perf_counter()
    subprocess.run([*program, *command.split()], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def write_inputs(folder: Path) -> None:
    pairs = read_pairs("sick").take(range(0, 4500, 15))
    with (folder / "pairs.csv").open("w", newline="", encoding="utf-8") as file:
        rows = zip(pairs.text_a, pairs.text_b, pairs.labels or (), strict=True)
        csv.writer(file).writerows([("text_a", "text_b", "label"), *rows])
    (folder / "texts.txt").write_text("\n".join(real_texts(100_000)), "utf-8")


def compare(
    programs: Mapping[str, Sequence[str]], folder: Path, jobs: Sequence[str], rounds: int
) -> str:
    """Each program trains its own model for `dedupe`."""
    write_inputs(folder)
    for name, program in programs.items():
        (folder / name).mkdir()
        if "dedupe" in jobs:
            seconds(program, "train msrp --out msrp", folder / name)
    rows = [["command", *(f"{name}, seconds" for name in programs), "median ratio"]]
    for job, command in (JOBS[name] for name in jobs):
        times = [
            [seconds(program, command, folder / name) for name, program in programs.items()]
            for _ in range(rounds)
        ]
        medians = (f"{statistics.median(own):.1f}" for own in zip(*times, strict=True))
        rows.append([job, *medians, f"{statistics.median(now / then for now, then in times):.2f}"])
    return markdown_table(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, metavar="RELEASE")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="(default: 3)")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    programs = {
        "now": [sys.executable, "-m", "keras_mpcnn"],
        "release": [str(arguments.release.resolve())],
    }
    with tempfile.TemporaryDirectory() as scratch:
        print(compare(programs, Path(scratch), arguments.only, arguments.rounds))
