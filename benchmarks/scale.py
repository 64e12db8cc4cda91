"""How time and memory grow with ten times the rows, in `predict --input` and in training."""

import argparse
import csv
import json
import random
import tempfile
from pathlib import Path

from benchmarks.processes import measure
from keras_mpcnn import read_pairs
from keras_mpcnn._utils.markdown import markdown_table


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


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [["command", "rows", "seconds", "peak MB", "note"]]
    with tempfile.TemporaryDirectory() as scratch:
        data, model = Path(scratch, "pairs.csv"), Path(scratch, "model")
        for count in (50_000, 500_000):
            figures = measure("train", write_pairs(data, count), "--out", model, "--epochs", 1)
            epoch = json.loads((model / "metrics.json").read_bytes())["history"][0]["seconds"]
            rows.append(
                ["train, one epoch", f"{count:,}", *figures, f"the epoch took {epoch:.0f} s"]
            )
        for count in (100_000, 1_000_000):
            figures = measure("predict", model, "--input", write_pairs(data, count))
            rows.append(
                ["predict", f"{count:,}", *figures, f"{data.stat().st_size / 1e6:.0f} MB of CSV"]
            )
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
