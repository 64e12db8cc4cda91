"""The accurate model with no options, on nine test sets, beside the untuned transformer.

A set's runs share one cache of the transformer's states. Otherwise they are as `Matcher.fit`.
"""

import logging
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from benchmarks.experiments import calibration_cell, kept, parser, splits_of, with_calibration
from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn.data import Pairs, Splits
from keras_mpcnn.data.benchmarks import BENCHMARKS
from keras_mpcnn.data.demo import demo_splits
from keras_mpcnn.fitted import FittedModel
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.prepare import Settings, prepare
from keras_mpcnn.tasks.ranking import rows_by_group

CATALOGUES = ("walmart-amazon", "amazon-google")
SETS = ("sick", "stsb", "wikiqa", "trecqa", "semrel", "medical", "demo", *CATALOGUES)
FEW = 300
# Each is a variant, a seed and its sets. An interrupted benchmark has then seen every set once.
ROUNDS = [
    ("all", 0, SETS),
    ("few", 0, SETS),
    ("taught", 0, ("stsb",)),
    ("all", 1, SETS),
    ("all", 2, SETS),
    ("no-filters", 0, SETS),
    ("mpnet", 0, ("sick", "stsb")),
    ("fine-tuned", 0, ("sick", "stsb")),
]
MPNET = "sentence-transformers/all-mpnet-base-v2"
OPTIONS: dict[str, dict[str, Any]] = {
    "no-filters": {"filters": 0},
    "fine-tuned": {"train_vectors": True},
}
QUESTIONS = 50


@dataclass
class Runs:
    """The trainings on one set."""

    name: str
    out: Path
    preset: str = "accurate"
    states: TokenStates | None = field(default=None, init=False)

    @cached_property
    def splits(self) -> Splits:
        return demo_splits() if self.name == "demo" else splits_of(self.name)

    def result(self, variant: str, seed: int) -> dict[str, Any]:
        path = self.out / f"{self.name}-{variant}-{seed}.json"
        return kept(path, partial(self._run, variant, seed))

    def _run(self, variant: str, seed: int) -> dict[str, Any]:
        from keras_mpcnn.modeling.keras_model import KerasModel
        from keras_mpcnn.training import finish, train

        splits = self.splits
        options: dict[str, Any] = {"seed": seed, **OPTIONS.get(variant, {})}
        if self.name == "demo":  # as in `mpcnn demo`: its texts recur, which suggests ranking
            options["task"] = "classification"
        if variant == "taught":
            teacher = Matcher.load(self.out / f"{self.name}-model")
            student = Matcher(seed=seed).fit(splits.train, splits.dev, splits.test, teacher=teacher)
            return student.metrics
        sources = Sources(splits.train, splits.dev, splits.test)
        if variant == "few":  # with no dev set either, as a user with 300 labels would have it
            sources = Sources(few_labels(splits.train, seed), None, splits.test)
        if variant == "few-questions":
            sources = Sources(few_questions(splits.train, seed), None, splits.test)
        if variant == "mpnet":
            matcher = Matcher(self.preset, MPNET, **options)
            return matcher.fit(splits.train, splits.dev, splits.test).metrics
        prepared = prepare(sources, Settings(self.preset, options=options))
        self.states = self.states or prepared.states
        prepared = replace(prepared, states=self.states)
        model = finish(train(prepared), prepared)
        model = KerasModel(model.trained, model.engine, prepared.frozen_states)
        matcher = Matcher._from_fitted(FittedModel.from_training(model, prepared.dev.pairs))
        if (variant, seed) == ("all", 0) and self.name in BENCHMARKS:  # to teach, and time
            matcher.save(self.out / f"{self.name}-model")
        results = with_calibration(matcher, splits.test)
        if (self.preset, self.name, variant) == ("reranker", "wikiqa", "all"):
            results["pooled"] = matcher.evaluate(splits.test, pooled=True)["metrics"]
        return results


def few_questions(pairs: Pairs, seed: int) -> Pairs:
    groups = random.Random(seed).sample(rows_by_group(pairs), QUESTIONS)
    return pairs.take([row for rows in groups for row in rows.tolist()])


def few_labels(pairs: Pairs, seed: int) -> Pairs:
    """300 pairs at random. Of a ranking set, whole questions with at most 10 candidates each."""
    draw = random.Random(seed)
    if not pairs.groups:
        return pairs.take(draw.sample(range(len(pairs)), FEW))
    members: dict[str, list[int]] = {}
    for row, group in enumerate(pairs.groups):
        members.setdefault(group, []).append(row)
    groups = draw.sample(list(members.values()), len(members))
    return pairs.take(
        [row for rows in groups for row in draw.sample(rows, min(len(rows), 10))][:FEW]
    )


def run_rounds(sets: Mapping[str, Runs], rounds: Sequence[tuple[str, int, Sequence[str]]]) -> None:
    results: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for variant, seed, names in rounds:
        for name in (name for name in names if name in sets):
            results.setdefault((variant, name), []).append(sets[name].result(variant, seed))

    rows = [["variant", "set", "metric", "test, mean", "by seed", "baseline", "calibration error"]]
    for (variant, name), runs in results.items():
        metric = "f1" if name in CATALOGUES else next(iter(runs[0]["test"]))
        figures = [run["test"][metric] for run in runs]
        baseline = statistics.mean(run["baseline"]["test"][metric] for run in runs)
        by_seed = " ".join(f"{figure:.4f}" for figure in figures)
        mean = f"{statistics.mean(figures):.4f}"
        rows.append(
            [variant, name, metric, mean, by_seed, f"{baseline:.4f}", calibration_cell(runs)]
        )
    print(markdown_table(rows))


if __name__ == "__main__":
    arguments = parser(__doc__, SETS, "accurate").parse_args()
    logging.getLogger("keras_mpcnn").setLevel(logging.ERROR)
    run_rounds({name: Runs(name, arguments.out) for name in arguments.only or SETS}, ROUNDS)
