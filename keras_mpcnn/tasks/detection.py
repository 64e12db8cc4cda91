"""Choosing the task from the labels."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from keras_mpcnn._utils.messages import log
from keras_mpcnn.config import DataConfig
from keras_mpcnn.data import Label, Pairs
from keras_mpcnn.errors import InputError, argument, setting
from keras_mpcnn.tasks.classification import Binary, Multiclass
from keras_mpcnn.tasks.labels import label_key, positive_of
from keras_mpcnn.tasks.ranking import Ranking
from keras_mpcnn.tasks.similarity import Similarity
from keras_mpcnn.tasks.task import Task, labels_of

MAX_CLASSES = 100


def detect_task(pairs: Pairs, config: DataConfig) -> Task:
    counts = Counter(_plain(label) for label in labels_of(pairs))
    if len(counts) < 2:
        raise InputError(
            f"{pairs.source}: the label is constant: every row has {next(iter(counts))!r}, and one "
            "class gives nothing to learn.\nAdd pairs with another label, or choose another "
            f"column with {argument('label')}."
        )
    name = config.task or _likeliest_task(pairs, counts)
    if name == "similarity":
        return Similarity.of(pairs)
    if len(counts) == 2:
        labels = _negative_then_positive(counts, config.positive_label, pairs.source)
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


def _likeliest_task(pairs: Pairs, counts: Counter[Label]) -> str:
    if len(counts) > 3 and not any(isinstance(label, str) for label in counts):
        return "similarity"
    # Records of two tables recur on both sides, and the question is whether two are the same.
    are_records = all(isinstance(pairs.columns.get(side), list) for side in ("text_a", "text_b"))
    firsts_recur = len(pairs) >= 4 * len(set(pairs.text_a))
    has_queries = pairs.groups is not None or (firsts_recur and not are_records)
    return "ranking" if len(counts) == 2 and has_queries else "classification"


def _negative_then_positive(
    counts: Counter[Label], wanted: str | None, source: str
) -> tuple[Label, ...]:
    first, second = counts
    if wanted is None:
        positive, is_sure = positive_of(counts)
        if not is_sure:
            log.warning(
                f"{source}: either of {first!r} and {second!r} could be the positive class. "
                f"Taking {positive!r}; to change that, pass {setting('positive_label', 'LABEL')}."
            )
    elif label_key(wanted) in map(label_key, counts):
        positive = first if label_key(wanted) == label_key(first) else second
    else:
        raise InputError(
            f"{source}: positive_label is {wanted!r}, which no row has.\n"
            f"Choose {first!r} or {second!r}."
        )
    return (second, first) if positive == first else (first, second)
