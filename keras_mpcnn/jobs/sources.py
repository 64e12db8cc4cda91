"""Reading the data that a training learns from, and opening its teacher and starting model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_mpcnn.data import Pairs, ReadOptions, Texts, read_split
from keras_mpcnn.data.options import DETECT
from keras_mpcnn.data.reading import (
    read_labelled,
    read_other_splits,
    read_pairs_or_texts,
    read_unlabelled,
)
from keras_mpcnn.data.splits import Split
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs import label_faults
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.folder import read_folder
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.teaching.teacher import Teacher, open_teacher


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
) -> Sources:
    """A benchmark brings its own dev and test sets, unless `dev` or `test` replaces them."""
    if unlabelled is not None and teacher is None:
        raise InputError(
            f"Unlabelled texts are of use only to a teacher.\nPass {argument('teacher', 'minilm')}."
        )
    if isinstance(init, Scorer):
        init = init.trained
    elif init is not None:
        init = read_folder(Path(init).expanduser())[0]
    train = read_pairs_or_texts(data, options, needs_clusters=needs_labels and teacher is None)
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
    )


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
