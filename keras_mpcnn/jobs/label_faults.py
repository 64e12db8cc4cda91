"""Faults of the labels that only the whole training file shows, named by their lines."""

from collections import Counter
from collections.abc import Collection, Sequence

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Label, Pairs, Texts
from keras_mpcnn.data.cells import folded, listed, quoted
from keras_mpcnn.data.table import Provenance, Source
from keras_mpcnn.errors import InputError, argument

_MANY_TIMES = 4  # every real class has this many times the rows of a stray one
_FEW_GRADES = 20  # fewer don't show their scale
_CONFLICTS_SHOWN = 10


def refuse_unfilled_labels(pairs: Pairs) -> None:
    """Pairs with no labels are taken to match, but not those that were meant to get some."""
    if pairs.provenance and (column := pairs.provenance.unfilled_label):
        raise InputError(
            f"{pairs.source}: the label column {quoted(column)} has not been filled in.\n"
            "Give each pair a label, such as 1 for a match and 0 for none. If every pair is a "
            "match, remove that column."
        )


def without_stray_labels(pairs: Pairs, skip_bad_rows: bool, known: Collection[Label] = ()) -> Pairs:
    """A slip such as 11 among 0 and 1 would change the task or its scale, so its row is bad.

    The labels in `known`, which are those of a model that is trained further, are never stray.
    """
    labels = pairs.labels or ()
    few = max(2, len(labels) // 500)
    strays = (_rare_classes(labels, few) | _far_grades(labels, few)).difference(known)
    if not strays:
        return pairs
    rows, unit, _ = pairs.provenance or Provenance(range(1, len(pairs) + 1))
    source, counts = Source(pairs.source, skip_bad_rows, unit), Counter(labels)
    usual = sorted(counts.keys() - strays)
    others = (
        listed(usual) if len(usual) <= 10 else f"such as {quoted(usual[0])} and {quoted(usual[-1])}"
    )
    for row, label in zip(rows, labels, strict=True):
        if label in strays:
            source.reject(
                row,
                f"the label {quoted(label)} looks like a slip: only {counts[label]:,} of the "
                f"{len(labels):,} rows {'has' if counts[label] == 1 else 'have'} it, and the "
                f"usual labels are {others}",
                f"Fix that {unit}, or pass {argument('skip_bad_rows', True)}. If it is meant, add "
                "more rows with that label.",
            )
    source.warn()
    return pairs.take(row for row, label in enumerate(labels) if label not in strays)


def warn_of_texts_in_two_clusters(texts: Texts) -> None:
    if not (texts.clusters and texts.provenance):
        return
    rows, unit, _ = texts.provenance
    firsts: dict[str, tuple[int, str]] = {}
    conflicts = []
    for row, text, cluster in zip(rows, texts.texts, texts.clusters, strict=True):
        first, earlier = firsts.setdefault(folded(text), (row, cluster))
        if text and earlier != cluster:
            conflicts.append(f"{unit}s {first} and {row} ({quoted(text)})")
    if conflicts:
        more = len(conflicts) - _CONFLICTS_SHOWN
        log.warning(
            f"{texts.source}: one text has two values of {quoted(str(texts.columns['group']))} on "
            f"{', '.join(conflicts[:_CONFLICTS_SHOWN])}{f', and {more:,} more' * (more > 0)}. "
            "Keep one for each text."
        )


def _rare_classes(labels: Sequence[Label], few: int) -> set[Label]:
    """Labels of a few rows, where all the others are far commoner. A long tail has no such gap."""
    counts = Counter(labels)
    rare = {label for label, count in counts.items() if count <= few}
    usual = [count for count in counts.values() if count > few]
    # More than two numbers are grades, of which some may well be rare.
    are_classes = len(usual) == 2 or (len(usual) > 2 and isinstance(labels[0], str))
    stray_rows = len(labels) - sum(usual)
    return rare if are_classes and min(usual) >= _MANY_TIMES * stray_rows else set()


def _far_grades(labels: Sequence[Label], few: int) -> set[Label]:
    """Numbers that lie further from the others than the whole scale is wide, as 45 for 4.5."""
    grades = sorted(label for label in labels if not isinstance(label, str))
    if len(grades) < _FEW_GRADES or not (width := grades[-1 - few] - grades[few]):
        return set()
    # Many scales start at 0, however seldom that is given.
    lowest, highest = min(grades[few] - width, 0), grades[-1 - few] + width
    return {grade for grade in grades if not lowest <= grade <= highest}
