"""Training speed on SICK beside textbook_keras.py, each in a process of its own."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from keras_mpcnn import Pairs, read_pairs
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.prepare import Prepared, Settings, prepare

# The textbook's MP-CNN is too slow for two whole epochs.
ROWS = {"default": 4500, "lite": 4500, "mpcnn": 1280}
OPTIONS = ("none", "xla", "mixed_precision")


def sick(preset: str) -> Pairs:
    return read_pairs("sick").take(range(ROWS[preset]))


def textbook(preset: str) -> None:
    from benchmarks import textbook_keras

    pairs = sick(preset)
    rows = zip(pairs.text_a, pairs.text_b, pairs.labels or (), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sick.txt")
        path.write_text("header\n" + "".join(f"0\t{a}\t{b}\t{y}\n" for a, b, y in rows), "utf-8")
        textbook_keras.main(preset, str(path))


def textbook_with_our_allocator(preset: str) -> None:
    """Shows how much of our lead any Keras model could have."""
    import keras

    from keras_mpcnn.training.devices import KeepFreedMemory

    fit = keras.Model.fit

    def fit_keeping_memory(*arguments: Any, callbacks: list[Any], **options: Any) -> Any:
        return fit(*arguments, callbacks=[KeepFreedMemory(), *callbacks], **options)

    keras.Model.fit = fit_keeping_memory
    textbook(preset)


def ours(preset: str) -> None:
    """The second epoch's pairs a second, and its share of the machine's rate of matrix products."""
    from keras_mpcnn.training import train

    pairs = sick(preset)
    prepared = prepare(
        Sources(pairs, pairs.take(range(64))),
        Settings(preset, "random", {"epochs": 2}),
    )
    run = train(prepared)
    seconds = run.record["history"][1]["seconds"]
    print(
        len(pairs) / seconds,
        _operations(prepared, run.model.trained.weights) / seconds / _peak_rate(),
    )


def _operations(prepared: Prepared, weights: dict[str, np.ndarray]) -> float:
    """Multiplications and additions in an epoch's two large products, forward and backward."""
    from keras_mpcnn.training.batches import Batches

    data = prepared.train
    steps = Batches(data, prepared.task, prepared.config).plan(1)
    distinct = sum(
        len(np.union1d(data.a.padded(unit.rows_a), data.b.padded(unit.rows_b)))
        for [[unit]] in steps
    )
    filters = sum(
        w.size for name, w in weights.items() if name.startswith("holistic") and w.ndim == 3
    )
    return 4.0 * distinct * filters + 6.0 * len(data.pairs) * weights["hidden/kernel"].size


def _peak_rate() -> float:
    import tensorflow as tf

    square, seconds = tf.ones((2048, 2048)), []
    for _ in range(5):
        started = time.perf_counter()
        (square @ square).numpy()
        seconds.append(time.perf_counter() - started)
    return 2 * 2048**3 / min(seconds)


CONTENDERS = {run.__name__: run for run in (ours, textbook, textbook_with_our_allocator)}


def measure(contender: str, preset: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.training_speed", "--one", contender, preset]
    return [float(word) for word in subprocess.check_output(command).split()]


def with_option(preset: str, option: str) -> None:
    """The seconds of a first epoch, which also compiles, and of a second. "none" sets nothing."""
    from keras_mpcnn.training import train

    pairs, options = (
        sick(preset),
        {"epochs": 2, "folds": 0} | ({} if option == "none" else {option: True}),
    )
    run = train(prepare(Sources(pairs, pairs.take(range(64))), Settings(preset, "random", options)))
    print(*(epoch["seconds"] for epoch in run.record["history"]))


def options_table() -> str:
    rows = [["preset", "option", "first epoch, s", "second epoch, s"]]
    for preset in ROWS:
        for option in OPTIONS:
            rows.append(
                [preset, option, *(f"{seconds:.1f}" for seconds in measure(option, preset))]
            )
    return markdown_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--one", nargs=2, metavar=("CONTENDER", "PRESET"), help="run just one, here"
    )
    parser.add_argument("--options", action="store_true", help="time xla and mixed_precision")
    arguments = parser.parse_args()
    if arguments.one:
        name, preset = arguments.one
        return with_option(preset, name) if name in OPTIONS else CONTENDERS[name](preset)
    if arguments.options:
        return print(options_table())
    rows = [
        [
            "preset",
            "ours, pairs/s",
            "textbook",
            "ratio",
            "textbook with our allocator setting",
            "ratio",
            "share of the matrix rate",
        ]
    ]
    for preset in ("lite", "mpcnn"):
        (speed, share), *peers = (measure(contender, preset) for contender in CONTENDERS)
        beside = (cell for [peer] in peers for cell in (f"{peer:,.0f}", f"{speed / peer:.1f}×"))
        rows.append([preset, f"{speed:,.0f}", *beside, f"{share:.0%}"])
    return print(markdown_table(rows))


if __name__ == "__main__":
    main()
