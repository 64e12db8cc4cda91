"""Routing BANKING77's requests to labelled examples, and turning off-topic texts away."""

import random
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from benchmarks.experiments import data_file, kept_model
from benchmarks.tables import (
    Figures,
    figures_table,
    minilm_vectors,
    records,
    run_parts,
    tfidf,
)
from keras_mpcnn import Matcher
from keras_mpcnn.data import read_split
from keras_mpcnn.data.splits import Split

MODELS = {
    "default": ("default", None),
    "default-taught": ("default", "minilm"),
    "accurate": ("accurate", None),
}


def requests(split: str) -> tuple[list[str], np.ndarray]:
    rows = records(f"banking/{split}.csv")
    return [row["text"] for row in rows], np.array([row["intent"] for row in rows])


def off_topic(split: Split = "test", each: int = 200) -> list[str]:
    """Captions, news, questions of trivia and of patients, and product names."""
    sources = [read_split(name, split).text_a for name in ("sick", "stsb", "wikiqa", "trecqa")]
    sources += [
        read_split(data_file(f"{name}/{split}.csv"), split).text_a
        for name in ("medical", "amazon-google")
    ]
    distinct = (sorted(set(texts)) for texts in sources)
    return [t for own in distinct for t in random.Random(0).sample(own, min(each, len(own)))]


def model(out: Path, name: str, seed: int) -> Matcher:
    preset, teacher = MODELS[name]
    return kept_model(
        out / f"{name}-{seed}",
        lambda: Matcher(preset, seed=seed).fit(data_file("banking/train.csv"), teacher=teacher),
    )


def _figures(intents: np.ndarray, scores: np.ndarray, threshold: float | None = None) -> Figures:
    """From the results for the test requests, followed by those for the off-topic texts."""
    wanted = requests("test")[1]
    on, off = np.split(scores, [len(wanted)])
    figures: Figures = {
        "right intent first": np.mean(intents[: len(wanted)] == wanted),
        "off-topic refused, at 5% of on-topic": np.mean(off < np.quantile(on, 0.05)),
    }
    if threshold is not None:
        figures["at its threshold: off-topic refused"] = np.mean(off < threshold)
        figures["on-topic refused"] = np.mean(on < threshold)
    return figures


def link_figures(matcher: Matcher, texts: list[str]) -> Figures:
    examples, intents = requests("train")
    links = matcher.link(texts, examples, threshold=0)
    rows, scores = [link["right_id"] for link in links], [link["score"] for link in links]
    return _figures(intents[np.array(rows)], np.array(scores), matcher.thresholds["link"])


def peer_figures(name: str, embed: Callable[..., list[Any]], texts: list[str]) -> dict[str, Any]:
    """The nearest example, and a logistic regression whose penalty is cross-validated."""
    examples, intents = requests("train")
    known, new = embed(examples, texts)
    cosines = new @ known.T
    cosines = cosines.toarray() if issparse(cosines) else cosines
    search = GridSearchCV(LogisticRegression(max_iter=300), {"C": [10, 100]}, cv=3)
    shares = search.fit(known, intents).predict_proba(new)
    return {
        f"{name}, nearest example": [_figures(intents[cosines.argmax(1)], cosines.max(1))],
        f"{name}, logistic regression": [
            _figures(search.classes_[shares.argmax(1)], shares.max(1))
        ],
    }


def accuracy(arguments: Namespace) -> None:
    texts = [*requests("test")[0], *off_topic()]
    runs = {
        name: [link_figures(model(arguments.out, name, s), texts) for s in range(arguments.seeds)]
        for name in MODELS
    }
    runs |= peer_figures("TF-IDF", tfidf, texts) | peer_figures("MiniLM", minilm_vectors, texts)
    print(figures_table(runs, f"{len(off_topic()):,} off-topic texts"))


if __name__ == "__main__":
    run_parts(__doc__, [accuracy], "routing")
