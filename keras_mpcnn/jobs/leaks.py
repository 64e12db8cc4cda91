"""Keeping what a model learns out of the pairs that measure it."""

from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits
from keras_mpcnn.data.splits import fingerprints
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError, argument, setting
from keras_mpcnn.store.trained import TrainedModel


def is_learned(
    model: TrainedModel | None, text_a: Sequence[str], text_b: Sequence[str]
) -> np.ndarray:
    """For each pair, whether this model was trained on it."""
    if model is None:
        return np.zeros(len(text_a), bool)
    return np.isin(_short_hashes(text_a, text_b), model.learned)


def learned_after(model: TrainedModel | None, *more: Pairs) -> np.ndarray:
    """The `learned` of a model that starts from this one, and is trained on `more`."""
    hashes = [_short_hashes(pairs.text_a, pairs.text_b) for pairs in more]
    return np.unique(np.concatenate([*hashes, *([model.learned] if model else [])]))


def without_shared_pairs(splits: Splits) -> Splits:
    """Leave out of train the pairs that dev or test has too."""
    train = splits.train
    for name, held_out in {"dev": splits.dev, "test": splits.test}.items():
        if not held_out:
            continue
        ours, theirs = (fingerprints(p.text_a, p.text_b) for p in (train, held_out))
        is_shared = np.isin(ours, theirs)
        if is_shared.all():
            raise InputError(
                f"{train.source}: all its pairs are also in the {name} set, so the {name} figures "
                f"would say nothing.\nLeave out {argument(name)}, or to measure on the training "
                f"pairs all the same, pass {setting('strict_splits', False)}."
            )
        if is_shared.any():
            log.warning(
                f"{train.source}: left out {counted(is_shared.sum(), 'row')} with a pair that is "
                f"also in the {name} split, and would flatter its figures."
            )
            train = train.take(np.flatnonzero(~is_shared).tolist())
    return Splits(train, splits.dev, splits.test)


def without_learned_pairs(pairs: Pairs, init: TrainedModel | None) -> Pairs:
    """Leave out of a dev or test set what the starting model has learned, unless that is all."""
    learned, model = is_learned(init, pairs.text_a, pairs.text_b), argument("init")
    if learned.all():
        log.warning(
            f"{pairs.source}: the model of {model} was trained on all these pairs, so its figures "
            "on them are too good. Measure it on new ones."
        )
    elif learned.any():
        log.warning(
            f"{pairs.source}: left out {counted(learned.sum(), 'pair')} that the model of {model} "
            "was trained on, which would flatter the figures."
        )
        return pairs.take(np.flatnonzero(~learned).tolist())
    return pairs


def _short_hashes(text_a: Sequence[str], text_b: Sequence[str]) -> np.ndarray:
    """Half the bits take half the space, and a collision only keeps a pair from being measured."""
    return fingerprints(text_a, text_b).astype(np.uint32)
