"""Linking and deduplicating with no labels, beside TF-IDF and Splink, and with 100 labels.

Splink is no dependency of ours. Its part needs `pip install "splink>=5"`.
"""

import statistics
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.experiments import kept
from benchmarks.other_topics import joined_pairs
from benchmarks.peer_jobs import splink_pairs
from benchmarks.record_tables import NAMES, Tables, texts_of
from benchmarks.tables import run_parts, tfidf
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table

SHARES = (1, 0.15, 0)
LABELS = 100


def fitted(tables: Tables, seed: int, labels: Any = None) -> Matcher:
    text = None if tables.right else [*tables.left[0]][1:]
    return Matcher(seed=seed).fit(tables.left, right=tables.right, text=text, labels=labels)


def result(matcher: Matcher, tables: Tables) -> float:
    """F1 or, where nothing matches, the share of the rows that were matched all the same."""
    if tables.right:
        links = enumerate(matcher.link(tables.left, tables.right, unique=tables.unique))
        found = {(row, link["right_id"]) for row, link in links if link["right_id"] is not None}
    else:
        found = {(a, b) for a, b in joined_pairs(matcher.dedupe(tables.left)).tolist()}
    return tables.f1(found) if tables.matches else len(found) / len(tables.left)


def best_f1(tables: Tables, scored: Sequence[tuple[float, int, int]]) -> float:
    """At the threshold that is best for the truth, which no user knows. Best pairs choose first."""
    lefts, rights, best = set[int](), set[int](), 0.0
    found = right = 0
    for _, a, b in sorted(scored, reverse=True):
        if tables.right and (a in lefts or (tables.unique == "right" and b in rights)):
            continue
        lefts.add(a)
        rights.add(b)
        found, right = found + 1, right + ((a, b) in tables.matches)
        best = max(best, 2 * right / (found + len(tables.matches)))
    return best


def tfidf_pairs(tables: Tables) -> list[tuple[float, int, int]]:
    left, right = tfidf(texts_of(tables.left), texts_of(tables.right or tables.left))
    cosines = (left @ right.T).toarray()
    cosines = cosines if tables.right else np.triu(cosines, 1)
    nearest = np.argsort(-cosines)[:, :12].tolist()
    return [(cosines[a, b], a, b) for a, rows in enumerate(nearest) for b in rows]


def accuracy(arguments: Namespace) -> None:
    """Each seed also takes out other matches."""

    def run(name: str, share: float, seed: int) -> dict[str, Any]:
        tables = Tables.named(name).with_share_of_matches(share, seed)
        peer = best_f1(tables, tfidf_pairs(tables)) if share else None
        return {"ours": result(fitted(tables, seed), tables), "tfidf": peer}

    rows = [["tables", "matches left in", "ours", "by seed", "TF-IDF at its best threshold"]]
    for name in NAMES:
        for share in SHARES:
            runs = [
                kept(arguments.out / f"{name}-{share}-{seed}.json", partial(run, name, share, seed))
                for seed in range(arguments.seeds)
            ]
            peer = f"{statistics.mean(run['tfidf'] for run in runs):.3f}" if share else ""
            rows.append([name, f"{share:.0%}", *_cells([run["ours"] for run in runs]), peer])
    print(markdown_table(rows))


def labels(arguments: Namespace) -> None:
    """The truth answers `suggest`."""

    def run(name: str, seed: int) -> dict[str, Any]:
        tables = Tables.named(name)
        start, left, right = fitted(tables, seed), tables.left, tables.right or tables.left
        ids = [[next(iter(row.values())) for row in side] for side in (left, right)]
        truth = {frozenset((ids[0][a], ids[1][b])) for a, b in tables.matches}
        answers, key = start.suggest(left, tables.right, count=LABELS), next(iter(left[0]))
        for pair in answers:
            pair["label"] = int(frozenset((pair[f"left_{key}"], pair[f"right_{key}"])) in truth)
        return {
            "matches in the batch": sum(pair["label"] for pair in answers),
            "no labels": result(start, tables),
            "--labels": result(fitted(tables, seed, answers), tables),
            "train --init": result(Matcher(seed=seed).fit(answers, init=start), tables),
        }

    rows = []
    for name in NAMES:
        runs = [
            kept(arguments.out / f"{name}-labels-{seed}.json", partial(run, name, seed))
            for seed in range(arguments.seeds)
        ]
        counts, *figures = ([run[column] for run in runs] for column in runs[0])
        rows.append([name, " ".join(map(str, counts)), *(": ".join(_cells(f)) for f in figures)])
    print(markdown_table([["tables", *runs[0]], *rows]))


def splink(arguments: Namespace) -> None:
    rows = [["tables", "Splink at a probability of 0.5", "at its best threshold"]]
    for name in ("people-link", "people-dedupe", "restaurants"):
        tables = Tables.named(name)
        scored = splink_pairs([pd.DataFrame(rows) for rows in (tables.left, tables.right) if rows])
        at_half = tables.f1({(a, b) for score, a, b in scored if score >= 0})
        rows.append([name, f"{at_half:.3f}", f"{best_f1(tables, scored):.3f}"])
    print(markdown_table(rows))


def _cells(figures: Sequence[float]) -> list[str]:
    return [f"{statistics.mean(figures):.3f}", " ".join(f"{figure:.3f}" for figure in figures)]


if __name__ == "__main__":
    run_parts(__doc__, [accuracy, labels, splink], "no-labels")
