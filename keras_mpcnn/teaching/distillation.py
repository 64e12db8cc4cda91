"""Distillation: pairs that a teacher scores, to train on before the labels or in their place."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.errors import InputError, argument, setting
from keras_mpcnn.retrieval.vectors import exactly_nearest
from keras_mpcnn.tasks import Task
from keras_mpcnn.teaching.teacher import Teacher
from keras_mpcnn.text.embedder import Embed

_ENOUGH_LABELS = 5000  # to fit a teacher's scores to
_FEWEST_TEXTS, _MAX_DEV_TEXTS = 20, 1000
POOL = 20_000  # texts that are compared with each other, which bounds the memory

# A text takes its 3 nearest, and in each round 2 of the next 17, 1 of the next 180 and 1 of all.
_NEAREST, _BANDS = 3, ((3, 20, 2), (20, 200, 1))
_ENOUGH_PAIRS, _MAX_ROUNDS = 75_000, 6  # few texts get more rounds


class ExcludedPairs:
    """Pairs that must not be distilled, such as those of dev and test, in any order or case."""

    def __init__(self, *splits: Pairs | None) -> None:
        pairs = chain.from_iterable(zip(s.text_a, s.text_b, strict=True) for s in splits if s)
        self._pairs = {pair_key(*pair) for pair in pairs}

    def __contains__(self, pair: Sequence[str]) -> bool:
        return pair_key(*pair) in self._pairs

    def removed_from(self, unlabelled: Pairs | Texts) -> Pairs | Texts:
        if isinstance(unlabelled, Texts):
            known = set().union(*self._pairs)
            if shared := sum(folded(text) in known for text in unlabelled.texts):
                log.warning(
                    f"{unlabelled.source}: {shared:,} of its texts are also in dev or test. Their "
                    "pairs there are never taught, but knowing the texts may flatter those figures."
                )
            return unlabelled
        pairs = zip(unlabelled.text_a, unlabelled.text_b, strict=True)
        kept = unlabelled.take(row for row, pair in enumerate(pairs) if pair not in self)
        if shared := len(unlabelled) - len(kept):
            log.warning(f"{unlabelled.source}: left out {shared:,} pairs that are in dev or test.")
        return kept


def pairs_with_soft_targets(
    teacher: Teacher,
    embed: Embed,
    task: Task,
    splits: Splits,
    unlabelled: Pairs | Texts | None,
    max_pairs: int,
) -> tuple[Pairs, np.ndarray]:
    """Mined pairs and their targets: the teacher's scores, fitted to the labels."""
    train = splits.train
    firsts, seconds = map(_distinct, (train.text_a, train.text_b), _sides(unlabelled))
    if task.training_groups(train) is None:
        mined = mined_pairs(_distinct(firsts, seconds), teacher.embed or embed)
        # The teacher would only contradict the labels of its own pairs.
        excluded = ExcludedPairs(train, splits.dev, splits.test)
    else:
        mined = mined_pairs(firsts, teacher.embed or embed, seconds)
        excluded = ExcludedPairs(splits.dev, splits.test)
    pairs = _collected(chain(_given(unlabelled), mined), excluded, max_pairs)

    sample = train.take(random.Random(0).sample(range(len(train)), min(len(train), _ENOUGH_LABELS)))
    return pairs, teacher.soft_targets(task, pairs, sample).astype(np.float32)


def split_texts(texts: Texts, share: float) -> tuple[list[str], list[str]]:
    """The distinct texts for training, and about `share` of them for dev."""
    distinct = list({folded(text): text for text in texts.texts if text}.values())
    if len(distinct) < _FEWEST_TEXTS:
        raise InputError(
            f"{texts.source}: it has {len(distinct)} distinct texts, and learning from a teacher "
            f"takes {_FEWEST_TEXTS} at least.\nAdd more: thousands are best."
        )
    random.Random(0).shuffle(distinct)
    held = int(np.clip(share * len(distinct), _FEWEST_TEXTS // 4, _MAX_DEV_TEXTS)) if share else 0
    return distinct[held:], distinct[:held]


def pairs_labelled_by_teacher(
    teacher: Teacher,
    embed: Embed,
    train_texts: list[str],
    dev_texts: list[str],
    unlabelled: Pairs | Texts | None,
    excluded: ExcludedPairs,
    max_pairs: int,
) -> tuple[Pairs, Pairs]:
    """Training pairs and dev pairs, mined from separate texts and labelled from 0 to 1."""
    embed, for_dev = teacher.embed or embed, set(map(folded, dev_texts))
    pool = _distinct(train_texts, *_sides(unlabelled))
    pool = [text for text in pool if folded(text) not in for_dev]
    given = (pair for pair in _given(unlabelled) if for_dev.isdisjoint(map(folded, pair)))
    train = _collected(chain(given, mined_pairs(pool, embed)), excluded, max_pairs)
    dev = (
        _collected(mined_pairs(dev_texts, embed), excluded, max_pairs)
        if dev_texts
        else Pairs([], [])
    )
    scores = teacher.scores([*train.text_a, *dev.text_a], [*train.text_b, *dev.text_b])
    labels = teacher.from_0_to_1(scores).tolist()
    return (
        replace(train, labels=labels[: len(train)]),
        replace(dev, labels=labels[len(train) :], source="the teacher's pairs of held-out texts"),
    )


def _sides(unlabelled: Pairs | Texts | None) -> tuple[Sequence[str], Sequence[str]]:
    """The first texts and the second ones. In ranking, single texts are candidates."""
    if isinstance(unlabelled, Pairs):
        return unlabelled.text_a, unlabelled.text_b
    return (), unlabelled.texts if unlabelled else ()


def _given(unlabelled: Pairs | Texts | None) -> Iterable[tuple[str, str]]:
    return zip(*_sides(unlabelled), strict=False)


def _distinct(*texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(chain(*texts)))


def _collected(pairs: Iterable[tuple[str, str]], excluded: ExcludedPairs, max_pairs: int) -> Pairs:
    kept = list(islice((pair for pair in pairs if pair not in excluded), max_pairs))
    if not kept:
        raise InputError(
            f"The texts make no new pairs for the teacher.\nAdd some as {argument('unlabelled')}."
        )
    if len(kept) == max_pairs:
        log.info(
            f"Mining stopped at {max_pairs:,} pairs. "
            f"For more, pass {setting('teacher_pairs', 'N')}."
        )
    text_a, text_b = zip(*kept, strict=True)
    return Pairs(text_a, text_b)


def mined_pairs(
    texts: Sequence[str], embed: Embed, candidates: Sequence[str] | None = None
) -> Iterator[tuple[str, str]]:
    """Pairs of `texts` with each other, or with `candidates`.

    They are mostly neighbours, since random pairs all score low. Pools are embedded only as needed.
    """
    random = np.random.default_rng(0)
    rounds = int(np.clip((_ENOUGH_PAIRS / len(texts) - _NEAREST) // 4, 1, _MAX_ROUNDS))
    pools = math.ceil(max(len(texts), len(candidates or ())) / POOL)

    def split(some: Sequence[str]) -> Iterator[list[str]]:
        parts = np.array_split(random.permutation(len(some)), pools)
        return ([some[row] for row in part] or list(some) for part in parts)

    if candidates is None:
        for pool in split(texts):
            vectors = embed(pool)
            near = exactly_nearest(vectors, vectors, _BANDS[-1][1] + 1)[0][:, 1:]
            rows = np.unique(np.sort(_drawn(near, len(pool), rounds, random)), axis=0)
            rows = random.permutation(rows[rows[:, 0] != rows[:, 1]])
            yield from ((pool[a], pool[b]) for a, b in random.permuted(rows, axis=1).tolist())
    else:
        for queries, pool in zip(split(texts), split(candidates), strict=True):
            near = exactly_nearest(embed(queries), embed(pool), _BANDS[-1][1])[0]
            rows = np.unique(_drawn(near, len(pool), rounds, random), axis=0)
            yield from ((queries[a], pool[b]) for a, b in rows.tolist())


def _drawn(near: np.ndarray, count: int, rounds: int, random: np.random.Generator) -> np.ndarray:
    """[pairs, 2]: each row of `near` with its partners among `count` texts."""
    bands = [random.permuted(near[:, a:b], axis=1)[:, : n * rounds] for a, b, n in _BANDS]
    anywhere = random.integers(count, size=(len(near), rounds))
    partners = np.hstack([near[:, :_NEAREST], *bands, anywhere])
    return np.column_stack([np.repeat(np.arange(len(near)), partners.shape[1]), partners.ravel()])
