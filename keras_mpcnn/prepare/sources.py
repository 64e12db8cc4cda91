"""Reading the data that a training learns from, and opening its teacher and starting model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_mpcnn.data import Pairs, ReadOptions, Texts, read_split
from keras_mpcnn.data.options import DETECT
from keras_mpcnn.data.reading import read_other_splits, read_pairs_or_texts, read_unlabelled
from keras_mpcnn.errors import InputError, argument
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
    train = read_pairs_or_texts(data, options, needs_clusters=needs_labels and teacher is None)
    is_labelled = isinstance(train, Pairs) and train.labels is not None
    splits = read_other_splits(data, options, is_labelled)
    columns = DETECT if isinstance(train, Texts) else options
    if isinstance(init, Scorer):
        init = init.trained
    elif init is not None:
        init = read_folder(Path(init).expanduser())[0]
    return Sources(
        train,
        splits.get("dev") if dev is None else read_split(dev, "dev", columns),
        splits.get("test") if test is None else read_split(test, "test", columns),
        None if teacher is None else open_teacher(teacher),
        None if unlabelled is None else read_unlabelled(unlabelled, options),
        init,
    )
