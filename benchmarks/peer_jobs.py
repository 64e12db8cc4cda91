"""Whole jobs in other tools: python -m benchmarks.peer_jobs splink|semhash FILE... OUT.json

This imports nothing of ours, so that a process takes only its own tool's time.
"""

import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def splink_pairs(
    tables: Sequence[Any], least_weight: float | None = None
) -> list[tuple[float, int, int]]:
    """One recipe for every table: Jaro-Winkler on each field, blocked on those that vary most."""
    import splink
    from splink.comparison_library import JaroWinklerAtThresholds

    fields = [*tables[0].columns[1:]]
    frames = [own[fields].replace(r"\W", "", regex=True).replace("", None) for own in tables]
    frames = [frame.reset_index(names="unique_id") for frame in frames]
    varied = sorted(fields, key=lambda name: -frames[0][name].nunique())[: len(fields) // 2 + 1]
    blocks = [splink.block_on(f"substr({name}, 1, 7)") for name in varied]
    settings = splink.SettingsCreator(
        "link_only" if tables[1:] else "dedupe_only",
        [JaroWinklerAtThresholds(name, [0.92, 0.8]) for name in fields],
        blocks,
        probability_two_random_records_match=1 / len(frames[0]),
    )
    database = splink.DuckDBAPI()
    registered = [database.register(own, table_name=f"t{at}") for at, own in enumerate(frames)]
    linker = splink.Linker(registered, settings, logging.ERROR)
    linker.training.estimate_u_using_random_sampling(2e6)
    for block in blocks[:2]:
        linker.training.estimate_parameters_using_expectation_maximisation(block)
    found = linker.inference.predict(threshold_match_weight=least_weight).as_pandas_dataframe()
    return [*found[["match_weight", "unique_id_l", "unique_id_r"]].itertuples(False, None)]


def splink(*files: str) -> list[list[int]]:
    """The pairs of rows with a probability of a half or more."""
    import pandas as pd

    scored = splink_pairs([pd.read_csv(file, dtype=str) for file in files], least_weight=0)
    return [[int(a), int(b)] for _, a, b in scored]


def semhash(file: str) -> list[int]:
    """Each line's cluster, with semhash's defaults, on the word vectors that our model has."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from safetensors.numpy import load_file
    from semhash import SemHash
    from tokenizers import Tokenizer

    weights = load_file(hf_hub_download(_MINILM, "model.safetensors"))
    tokenizer = Tokenizer.from_file(hf_hub_download(_MINILM, "tokenizer.json"))
    tokenizer.no_padding()
    model = StaticModel(weights["embeddings.word_embeddings.weight"], tokenizer, normalize=True)
    texts = Path(file).read_text("utf-8").split("\n")
    rows = {text: row for row, text in enumerate(texts)}
    clusters = [*range(len(texts))]
    for own in SemHash.from_records(texts, model=model).self_deduplicate().filtered:
        clusters[rows[own.record]] = rows[own.duplicate_of]
    return clusters


if __name__ == "__main__":
    tool, *paths, out = sys.argv[1:]
    Path(out).write_text(json.dumps(splink(*paths) if tool == "splink" else semhash(*paths)))
