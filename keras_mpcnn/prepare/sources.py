"""All that a user gives a training to learn from, read and opened."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_mpcnn.data import Pairs, ReadOptions, Texts, read_split
from keras_mpcnn.data.options import DETECT
from keras_mpcnn.data.reading import read_other_splits, read_pairs_or_texts, read_unlabelled
from keras_mpcnn.errors import InputError
from keras_mpcnn.store.folder import ModelFolder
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


def gather(
    data: Any,
    dev: Any = None,
    test: Any = None,
    options: ReadOptions = DETECT,
    *,
    teacher: Any = None,
    unlabelled: Any = None,
    init: Any = None,
) -> Sources:
    """`data` brings its own splits, unless `dev` or `test` is given in their place."""
    if isinstance(data, Sources):  # a command has read it, with the columns that were asked for
        return data
    if unlabelled is not None and teacher is None:
        raise InputError("Unlabelled texts are of use only to a teacher.\nPass --teacher minilm.")
    train = read_pairs_or_texts(data, options, needs_clusters=teacher is None)
    is_labelled = isinstance(train, Pairs) and train.labels is not None
    splits = read_other_splits(data, options, is_labelled)
    columns = DETECT if isinstance(train, Texts) else options
    if init is not None and not isinstance(init, TrainedModel):
        init = ModelFolder(Path(init).expanduser()).trained()
    return Sources(
        train,
        splits.get("dev") if dev is None else read_split(dev, "dev", columns),
        splits.get("test") if test is None else read_split(test, "test", columns),
        None if teacher is None else open_teacher(teacher),
        None if unlabelled is None else read_unlabelled(unlabelled, options),
        init,
    )
