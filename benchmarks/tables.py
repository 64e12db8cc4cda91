"""What the benchmarks of `link` and `suggest` share: their data, their models and their peers."""

import argparse
import csv
import logging
import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.experiments import data_file, parser
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.frontends.foreign_encoder import ForeignEncoder
from keras_mpcnn.text.hub import HubModel

FIELDS = ["title", "maker", "price"]
PAIR_FIELDS: dict[str, Any] = {
    "text_a": [f"left_{name}" for name in FIELDS],
    "text_b": [f"right_{name}" for name in FIELDS],
}

Figures = dict[str, Any]


def records(name: str) -> list[dict[str, str]]:
    with data_file(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def joined(record: Mapping[str, str], side: str = "") -> str:
    """A product's fields as one text, by the rule of docs/data.md."""
    return " ".join(filter(None, (record[side + name].strip() for name in FIELDS)))


def tfidf(*tables: Sequence[str]) -> list[Any]:
    """Each table as scikit-learn's TF-IDF over character 3- and 4-grams, fitted to them all."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4))
    vectorizer.fit([text for table in tables for text in table])
    return [vectorizer.transform(table) for table in tables]


@cache
def minilm() -> ForeignEncoder:
    """As its publisher exported it, so that none of our graph is in the comparison."""
    return ForeignEncoder(HubModel("Xenova/all-MiniLM-L6-v2", "It is needed for comparison."))


def minilm_vectors(*tables: Sequence[str]) -> list[np.ndarray]:
    return [minilm().embed(table) for table in tables]


def figures_table(runs: Mapping[str, Sequence[Figures]], heading: str = "") -> str:
    """A row for each contender, with the mean of its runs and, if it has several, their range."""

    def cell(values: list[Any]) -> str:
        if None in values:
            return ""
        spread = f" ({min(values):.3f} to {max(values):.3f})" * (len(values) > 1)
        return f"{statistics.mean(values):.3f}{spread}"

    names = list(next(iter(runs.values()))[0])
    rows = [[who, *(cell([run.get(n) for run in own]) for n in names)] for who, own in runs.items()]
    return markdown_table([[heading, *names], *rows])


def run_parts(
    description: str | None, parts: Sequence[Callable[[argparse.Namespace], None]], out: str
) -> None:
    command = parser(description, [part.__name__ for part in parts], out)
    command.add_argument("--seeds", type=int, default=3, metavar="N", help="(default: 3)")
    arguments = command.parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    for part in parts:
        if not arguments.only or part.__name__ in arguments.only:
            part(arguments)
            print(flush=True)
