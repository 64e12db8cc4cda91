"""Scoring from raw text beside all-MiniLM-L6-v2, all in stock onnxruntime with default settings."""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from keras_mpcnn import read_pairs
from keras_mpcnn._utils.markdown import markdown_table

Score = Callable[[np.ndarray, np.ndarray], object]
ROUNDS = 8
SAMPLE = 128 * ROUNDS


def ours(model: Path) -> Score:
    session = onnxruntime.InferenceSession(model / "model.onnx")
    return lambda a, b: session.run(["score"], {"text_a": a, "text_b": b})


def minilm(filename: str) -> Score:
    session = onnxruntime.InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", filename))
    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_padding()  # to the batch's longest, not to the file's fixed 128

    def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        encoded = tokenizer.encode_batch([*a, *b])
        ids = np.array([text.ids for text in encoded])
        mask = np.array([text.attention_mask for text in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = np.einsum("ntd,nt->nd", session.run(None, inputs)[0], mask.astype(np.float32))
        first, second = np.split(sums / np.linalg.norm(sums, axis=1, keepdims=True), 2)
        return (first * second).sum(axis=1)

    return score


def pairs_per_second(score: Score, batches: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """Over whole passes, for a third of a second at least."""
    time.sleep(0.1)  # the last contender's threads spin for a moment
    pairs, started = 0, time.perf_counter()
    while time.perf_counter() - started < 0.3:
        for a, b in batches:
            score(a, b)
            pairs += len(a)
    return pairs / (time.perf_counter() - started)


def throughput(model: Path) -> str:
    contenders = [ours(model), minilm("onnx/model.onnx"), minilm("onnx/model_quantized.onnx")]
    rows = [["texts", "batch", "ours, pairs/s", "MiniLM float32", "ratio", "MiniLM int8", "ratio"]]
    for name in ("sick", "stsb"):
        pairs = read_pairs(name)
        a, b = np.array(pairs.text_a, object), np.array(pairs.text_b, object)
        drawn = np.random.default_rng(0).permutation(len(pairs))[:SAMPLE]
        by_length = np.array(sorted(drawn, key=lambda row: max(len(a[row]), len(b[row]))))
        layouts = {
            "1": drawn.reshape(4 * ROUNDS, -1, 1),
            "128, unsorted": drawn.reshape(ROUNDS, 1, 128),
            "128, by length": by_length.reshape(ROUNDS, 1, 128),
        }
        for layout, rounds in layouts.items():
            for score in contenders:
                score(a[rounds[0, 0]], b[rounds[0, 0]])
            speeds = [
                [pairs_per_second(s, [(a[r], b[r]) for r in own]) for s in contenders]
                for own in rounds
            ]
            speed, *peers = map(statistics.harmonic_mean, zip(*speeds, strict=True))
            beside = (cell for peer in peers for cell in (f"{peer:,.0f}", f"{speed / peer:.0f}×"))
            rows.append([name, layout, f"{speed:,.0f}", *beside])
    return markdown_table(rows)


def start_up(model: Path) -> str:
    def seconds(*arguments: object) -> float:
        started = time.perf_counter()
        subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return time.perf_counter() - started

    predict = (
        "-m",
        "keras_mpcnn",
        "predict",
        model,
        "A man plays guitar",
        "Someone is making music",
    )
    rounds = [(seconds(*predict), seconds("-c", "import tensorflow")) for _ in range(3)]
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    return f"mpcnn predict {own:.2f} s, import tensorflow {peer:.2f} s: {peer / own:.1f}× faster"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="from `mpcnn train sick`")
    folder = parser.parse_args().model
    print(start_up(folder), throughput(folder), sep="\n\n")
