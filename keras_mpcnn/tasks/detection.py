"""Choosing the task from the labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean
from typing import Any

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DataConfig
from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.data.cells import folded
from keras_mpcnn.data.names import words
from keras_mpcnn.errors import InputError, argument, setting
from keras_mpcnn.tasks.classification import Binary, Multiclass
from keras_mpcnn.tasks.labels import is_mutual, label_meaning, positive_of
from keras_mpcnn.tasks.ranking import Ranking
from keras_mpcnn.tasks.similarity import Similarity
from keras_mpcnn.tasks.task import Task, labels_of

MAX_CLASSES = 100
_BY_CHANCE = 0.1  # the share of queries that may also be another query's candidate


def detect_task(pairs: Pairs, config: DataConfig, fewest_candidates: int = 4) -> Task:
    """With no column of groups, ranking takes `fewest_candidates` to a first text, on average."""
    counts = Counter(_plain(label) for label in labels_of(pairs))
    if len(counts) < 2:
        raise InputError(
            f"{pairs.source}: the label is constant: every row has {next(iter(counts))!r}, and one "
            "class gives nothing to learn.\nAdd pairs with another label, or choose another "
            f"column with {argument('label')}."
        )
    name = config.task or _likeliest_task(pairs, counts, fewest_candidates)
    if name == "similarity":
        return Similarity.of(pairs)
    if len(counts) == 2:
        labels = _negative_then_positive(pairs, counts, config.positive_label)
        return Ranking(labels) if name == "ranking" else Binary(labels)
    if name == "ranking":
        raise InputError(
            f"{pairs.source}: ranking needs two labels, relevant and not, and there are "
            f"{len(counts):,}.\nMerge them into two, or leave out {argument('task')}."
        )
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"{pairs.source}: there are {len(counts):,} different labels, and a model can have "
            f"{MAX_CLASSES} classes.\nIf that is the wrong column, choose another with "
            f"{argument('label')}."
        )
    return Multiclass(tuple(sorted(counts)))


def task_from_json(saved: Mapping[str, Any]) -> Task:
    labels = tuple(saved["labels"])
    classification = Binary if len(labels) == 2 else Multiclass
    kinds = {"similarity": Similarity, "ranking": Ranking, "classification": classification}
    return kinds[saved["task"]](labels, saved["threshold"])


def _plain(label: Label) -> Label:
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _likeliest_task(pairs: Pairs, counts: Counter[Label], fewest_candidates: int) -> str:
    if len(counts) > 3 and not any(isinstance(label, str) for label in counts):
        return "similarity"
    is_ranking = len(counts) == 2 and _has_queries(pairs, counts, fewest_candidates)
    return "ranking" if is_ranking else "classification"


def _has_queries(pairs: Pairs, labels: Iterable[Label], fewest_candidates: int) -> bool:
    """Whether the first texts ask and the second ones answer, so that they can't be swapped."""
    rows = [(a, b) for a, b in _folded(pairs) if a != b]  # a query may well equal its best hit
    firsts, seconds = {a for a, _ in rows}, {b for _, b in rows}
    if len(firsts & seconds) > _BY_CHANCE * min(len(firsts), len(seconds)):
        return False
    if pairs.groups is not None:
        return True
    # Of records and of duplicates, the question is whether two are the same.
    are_records = all(isinstance(pairs.columns.get(side), list) for side in ("text_a", "text_b"))
    if are_records or is_mutual([*labels, *words(str(pairs.columns.get("label")))]):
        return False
    return len(pairs) >= fewest_candidates * len(set(pairs.text_a))


def _folded(pairs: Pairs) -> Iterator[tuple[str, str]]:
    return zip(map(folded, pairs.text_a), map(folded, pairs.text_b), strict=True)


def _likeness(pairs: Pairs, label: Label) -> float:
    """The mean overlap in runs of four characters, which any script has, of a label's pairs."""

    def runs(text: str) -> set[str]:
        return {f" {text} "[at : at + 4] for at in range(max(len(text) - 1, 1))}

    rows = [row for row, own in enumerate(labels_of(pairs)) if own == label]
    sample = ((runs(a), runs(b)) for a, b in _folded(pairs.take(rows[:: 1 + len(rows) // 2000])))
    return fmean(len(a & b) / len(a | b) for a, b in sample)


def _negative_then_positive(
    pairs: Pairs, counts: Counter[Label], wanted: str | None
) -> tuple[Label, ...]:
    (first, second), source = counts, pairs.source
    if wanted is None:
        if (positive := positive_of(first, second)) is None:
            positive = max(counts, key=lambda label: (_likeness(pairs, label), -counts[label]))
            log.warning(
                f"{source}: either of {first!r} and {second!r} could be the positive class. "
                f"Taking {positive!r}, whose pairs are the more alike; to change that, pass "
                f"{setting('positive_label', 'LABEL')}."
            )
    elif label_meaning(wanted) in map(label_meaning, counts):
        positive = first if label_meaning(wanted) == label_meaning(first) else second
    else:
        raise InputError(
            f"{source}: positive_label is {wanted!r}, which no row has.\n"
            f"Choose {first!r} or {second!r}."
        )
    return (second, first) if positive == first else (first, second)
