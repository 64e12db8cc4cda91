"""Reading the data that a training learns from, and opening its teacher and starting model."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keras_mpcnn.data import Pairs, ReadOptions, Texts, read_split
from keras_mpcnn.data.cells import quoted
from keras_mpcnn.data.labelled_rows import read_labelled_rows
from keras_mpcnn.data.options import DETECT
from keras_mpcnn.data.reading import (
    read_labelled,
    read_other_splits,
    read_pairs_or_texts,
    read_unlabelled,
)
from keras_mpcnn.data.records import read_records
from keras_mpcnn.data.splits import Split
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs import label_faults
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.folder import read_folder
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.labels import is_match
from keras_mpcnn.teaching.teacher import Teacher, open_teacher


@dataclass(frozen=True)
class Tables:
    """Two tables to link, or one to deduplicate, with any pairs that a person labelled 1 or 0."""

    left: Texts
    right: Texts | None = None
    labels: Pairs | None = None


@dataclass(frozen=True)
class Sources:
    train: Pairs | Texts
    dev: Pairs | None = None
    test: Pairs | None = None
    teacher: Teacher | None = None
    unlabelled: Pairs | Texts | None = None
    init: TrainedModel | None = None
    # In place of `dev` and `test`, when they are single texts with clusters, as `train` is.
    dev_texts: Texts | None = None
    test_texts: Texts | None = None
    tables: Tables | None = None  # if they are what is learned from. Then `train` is the left one
    needs_dev: bool = True  # as a search does, to compare its trials

    @property
    def has_labels(self) -> bool:
        """Whether the training data says which texts match, in any way."""
        return isinstance(self.train, Pairs) or self.train.clusters is not None


def read_sources(
    data: Any,
    dev: Any = None,
    test: Any = None,
    options: ReadOptions = DETECT,
    *,
    teacher: Any = None,
    unlabelled: Any = None,
    init: Any = None,
    needs_labels: bool = True,
    tables: tuple[Any, Any] | None = None,
) -> Sources:
    """A benchmark brings its own dev and test sets, unless `dev` or `test` replaces them.

    `tables` allows learning from tables, with no dev set. It holds `fit`'s `right` and `labels`.
    """
    if unlabelled is not None and teacher is None:
        raise InputError(
            f"Unlabelled texts are of use only to a teacher.\nPass {argument('teacher', 'minilm')}."
        )
    if isinstance(init, Scorer):
        init = init.trained
    elif init is not None:
        init = read_folder(Path(init).expanduser())[0]
    train, own_tables = _read_train(data, options, needs_labels, teacher is not None, tables)
    if isinstance(train, Pairs):
        label_faults.refuse_unfilled_labels(train)
        known = init.task.labels if init else ()
        train = label_faults.without_stray_labels(train, options.skip_bad_rows, known)
    else:
        label_faults.warn_of_texts_in_two_clusters(train)
        # The options name the columns of single texts, which a file of pairs doesn't have.
        options = ReadOptions(skip_bad_rows=options.skip_bad_rows, remembered=train.columns)
    is_labelled = isinstance(train, Pairs) and train.labels is not None
    splits = read_other_splits(data, options, is_labelled)
    given: dict[Split, Any] = {"dev": dev, "test": test}
    held = {s: _read_held_out(d, s, train, options) for s, d in given.items() if d is not None}
    splits |= {split: pairs for split, pairs in held.items() if isinstance(pairs, Pairs)}
    texts = {split: texts for split, texts in held.items() if isinstance(texts, Texts)}
    return Sources(
        train,
        splits.get("dev"),
        splits.get("test"),
        None if teacher is None else open_teacher(teacher),
        None if unlabelled is None else read_unlabelled(unlabelled, options),
        init,
        texts.get("dev"),
        texts.get("test"),
        own_tables,
        needs_dev=tables is None,
    )


def read_labels(data: Any, left: Texts, right: Texts | None, skip_bad_rows: bool) -> Pairs:
    """A person's answers for pairs of these tables' rows."""
    pairs = read_labelled_rows(data, left, right or left, skip_bad_rows)
    label_faults.refuse_unfilled_labels(pairs)
    return as_answers(pairs)


def as_answers(pairs: Pairs) -> Pairs:
    """With 1 for a match and 0 for none. Unlike other labels, these may all be of one class."""
    answers = {label: is_match(label) for label in pairs.labels or ()}
    if unclear := [label for label, answer in answers.items() if answer is None]:
        raise InputError(
            f"{pairs.source}: the label {quoted(unclear[0])} does not say whether the rows match.\n"
            "Write 1 for a match and 0 for none."
        )
    return replace(pairs, labels=[int(bool(answers[label])) for label in pairs.labels or ()])


def _read_train(
    data: Any,
    options: ReadOptions,
    needs_labels: bool,
    is_taught: bool,
    tables: tuple[Any, Any] | None,
) -> tuple[Pairs | Texts, Tables | None]:
    right, labels = tables or (None, None)
    if right is None and labels is None:
        may_be_records = tables is not None and not is_taught
        train = read_pairs_or_texts(
            data,
            options,
            needs_clusters=needs_labels and not is_taught,
            may_be_records=may_be_records,
        )
        if not (may_be_records and isinstance(train, Texts) and train.clusters is None):
            return train, None
        # A transformer compares sentences well with no training, but not rows of several fields.
        return train, Tables(train) if needs_labels or len(train.text_positions) > 1 else None
    if is_taught or options.label or options.group:
        raise InputError(
            f"With {argument('right')} or {argument('labels')}, the model learns from tables.\n"
            f"Leave out {argument('teacher')}, {argument('label')} and {argument('group')}."
        )
    rows = {"skip_bad_rows": options.skip_bad_rows, "header": options.header}
    left = read_records(data, text=options.text_a or options.text, **rows)
    if right is not None:
        right = read_records(right, text=options.text_b or options.text, **rows)
    if labels is not None:
        labels = read_labels(labels, left, right, options.skip_bad_rows)
    return left, Tables(left, right, labels)


def _read_held_out(
    data: Any, split: Split, train: Pairs | Texts, options: ReadOptions
) -> Pairs | Texts:
    if isinstance(train, Texts) and train.clusters:
        held = read_labelled(data, split, options)
    else:
        held = read_split(data, split, options)
    if isinstance(held, Pairs):
        label_faults.refuse_unfilled_labels(held)
    return held
