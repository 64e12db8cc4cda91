"""The reranker with no options: its accuracy beside the cross-encoder alone, and its costs.

`speed` needs PyTorch and transformers once, to write the bare cross-encoder's ONNX file.
"""

import logging
import statistics
import time
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.accurate import Runs, run_rounds
from benchmarks.experiments import parser
from benchmarks.peers import Score
from benchmarks.scoring_speed import layouts, ours, speeds
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.frontends.cross_encoder import CrossEncoder

SETS = ("wikiqa", "trecqa")
ROUNDS = [
    *((variant, seed, SETS) for variant in ("all", "few-questions") for seed in range(3)),
    ("no-filters", 0, SETS),
    ("taught", 0, SETS),
]
_SORTED_BATCH = 32  # as in sentence-transformers
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


def accuracy(out: Path) -> None:
    sets = {name: Runs(name, out, "reranker") for name in SETS}
    run_rounds(sets, ROUNDS)
    pooled = [sets["wikiqa"].result("all", seed)["pooled"] for seed in range(3)]
    for metric in ("top_1", "top_10"):
        print(f"WikiQA's pooled search, {metric}: {statistics.mean(r[metric] for r in pooled):.3f}")


def training_time(out: Path) -> None:
    started = time.process_time()
    Matcher("reranker").fit("wikiqa").save(out / "timed")
    print(f"WikiQA, with its test set and the export: {time.process_time() - started:.0f} CPU s")


def bare_cross_encoder(file: Path) -> Score:
    """The hub model in stock onnxruntime, in batches of pairs of similar length."""
    if not file.exists():
        write_bare_cross_encoder(file)
    session = onnxruntime.InferenceSession(file)
    tokenizer = Tokenizer.from_file(hf_hub_download(CrossEncoder.default_source, "tokenizer.json"))
    tokenizer.enable_padding()

    def run(pairs: list[tuple[str, str]]) -> np.ndarray:
        encoded = tokenizer.encode_batch_fast(pairs)
        inputs = {
            name: np.array([getattr(e, own) for e in encoded]) for name, own in _INPUTS.items()
        }
        return session.run(None, inputs)[0]

    def score(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        order = np.argsort([len(one) + len(other) for one, other in zip(a, b, strict=True)])
        batches = np.split(order, range(_SORTED_BATCH, len(a), _SORTED_BATCH))
        logits = np.vstack([run([*zip(a[rows], b[rows], strict=True)]) for rows in batches])
        return logits[np.argsort(order)]

    return score


def write_bare_cross_encoder(file: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification as Model

    model = Model.from_pretrained(CrossEncoder.default_source, attn_implementation="eager").eval()
    example = tuple(torch.ones(2, 8, dtype=torch.int64) for _ in _INPUTS)
    axes = {name: {0: "pairs", 1: "tokens"} for name in _INPUTS}
    torch.onnx.export(model, example, file, input_names=[*axes], dynamic_axes=axes, dynamo=False)


def speed(out: Path) -> None:
    Runs("wikiqa", out, "reranker").result("all", 0)
    matcher = Matcher.load(folder := out / "wikiqa-model")
    if not (quantized := out / "int8.onnx").exists():
        matcher.export(quantized, quantize="int8")
    scorers = {
        "the cross-encoder, sorted": bare_cross_encoder(out / "bare.onnx"),
        "model.onnx": ours(folder / "model.onnx"),
        "in int8": ours(quantized),
        "Matcher.predict": lambda a, b: matcher.predict([*zip(a, b, strict=True)]),
    }
    (rounds,) = layouts("wikiqa").values()
    singles = [[(a[[at]], b[[at]]) for at in range(0, len(a), 10)] for ((a, b),) in rounds]
    measured = [speeds(scorers, own) for own in (singles, rounds)]
    rows = [["", "pairs/s, 1", "ratio", "pairs/s, 100", "ratio"]]
    for name in scorers:
        ratios = [np.median(own[name] / own["the cross-encoder, sorted"]) for own in measured]
        cells = [
            (f"{np.median(m[name]):.0f}", f"{r:.2f}") for m, r in zip(measured, ratios, strict=True)
        ]
        rows.append([name, *cells[0], *cells[1]])
    print(markdown_table(rows))


PARTS = {part.__name__: part for part in (accuracy, training_time, speed)}

if __name__ == "__main__":
    arguments = parser(__doc__, list(PARTS), "reranker").parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for part in arguments.only or PARTS:
        PARTS[part](arguments.out)
