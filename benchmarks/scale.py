"""How time and memory grow with ten times the rows, in `predict --input` and in training."""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path

from benchmarks.processes import usage
from keras_mpcnn import read_pairs
from keras_mpcnn._utils.formatting import markdown_table

Rows = list[list[str]]


def write_pairs(path: Path, count: int) -> Path:
    """SICK's pairs over and over. A number in each text keeps any cache from helping."""
    pairs, draw = read_pairs("sick"), random.Random(0)
    rows = list(zip(pairs.text_a, pairs.text_b, pairs.labels or (), strict=True))
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text_a", "text_b", "label"])
        for a, b, label in (draw.choice(rows) for _ in range(count)):
            writer.writerow([f"{a} {draw.randrange(300)}", f"{b} {draw.randrange(300)}", label])
    return path


def default(folder: Path) -> Rows:
    data, model, rows = folder / "pairs.csv", folder / "model", []
    for count in (50_000, 500_000):
        figures = _cells("train", write_pairs(data, count), "--out", model, "--epochs", 1)
        epoch = json.loads((model / "metrics.json").read_bytes())["history"][0]["seconds"]
        rows.append(["train, one epoch", f"{count:,}", *figures, f"the epoch took {epoch:.0f} s"])
    for count in (100_000, 1_000_000):
        figures = _cells("predict", model, "--input", write_pairs(data, count))
        rows.append(
            ["predict", f"{count:,}", *figures, f"{data.stat().st_size / 1e6:.0f} MB of CSV"]
        )
    return rows


def accurate(folder: Path) -> Rows:
    train = "train", "--preset", "accurate", "--out", folder / "accurate"
    tenfold = write_pairs(folder / "pairs.csv", 45_000)
    return [
        ["train sick, accurate", "4,500", *_cells(*train, "sick"), ""],
        ["train, accurate, one epoch", "45,000", *_cells(*train, tenfold, "--epochs", 1), ""],
    ]


def _cells(*command: object) -> list[str]:
    return [f"{figure:,.0f}" for figure in usage(*command)]


PARTS = {part.__name__: part for part in (default, accurate)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(PARTS))
    table = [["command", "rows", "seconds", "CPU seconds", "peak MB", "note"]]
    for name in parser.parse_args().only or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            table += PARTS[name](Path(scratch))
    print(markdown_table(table))
