"""A short search on MSRvid, and the memory and disk that a long one takes."""

import logging
import resource
import sys
import tempfile
from pathlib import Path

from keras_mpcnn import read_pairs, tune
from keras_mpcnn._utils.formatting import markdown_table


class Gauge(logging.Handler):
    """Reads the process and the folder as each trial is announced."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.rows: list[list[str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Trial") and "wins" not in record.getMessage():
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            disk = sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())
            megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
            self.rows.append([str(len(self.rows) + 1), f"{megabytes:,.0f}", f"{disk / 1e3:,.0f}"])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        gauge = Gauge(Path(scratch, "long"))
        logging.getLogger("keras_mpcnn").addHandler(gauge)
        tune(read_pairs("msrvid"), gauge.folder, trials=50, epochs=1)
        print(markdown_table([["trials", "peak MB", "kB on disk"], *gauge.rows[4:50:5]]))

        winner = tune("msrvid", Path(scratch, "short"), trials=6)
        assert winner is not None
        trial, r = winner.metrics["best_trial"], winner.metrics["test"]["pearson"]
        print(f"MSRvid, 6 trials: trial {trial} wins, with a test r of {r:.4f}")


if __name__ == "__main__":
    main()
