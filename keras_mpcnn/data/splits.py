"""Train, dev and test sets, and holding out a share of the pairs without leaks."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from keras_mpcnn.data.cells import folded
from keras_mpcnn.data.pairs import Label, Pairs
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError, argument

Split = Literal["train", "dev", "test"]
_MAX_CLASSES = 20


@dataclass(frozen=True)
class Splits:
    """The training pairs, with the dev and test pairs if the data has any."""

    train: Pairs
    dev: Pairs | None = None
    test: Pairs | None = None


def hold_out(pairs: Pairs, share: float, seed: int) -> tuple[Pairs, Pairs]:
    """Split pairs into (train, dev), with about `share` of the rows in dev.

    Neither side is empty, and both keep the order of the rows.

    A group stays on one side, and so do the copies of a pair, swapped or not. With few distinct
    labels, each is held out in proportion and is on both sides if it can be.
    """
    if not 0 < share < 1:
        raise InputError(f"The share to hold out is {share}.\nGive one between 0 and 1.")
    blocks = _inseparable_rows(pairs)
    if len(blocks) < 2:
        kind = "distinct pairs" if pairs.groups is None else "groups with no pair in common"
        raise InputError(
            f"{pairs.source}: holding out a dev set takes at least 2 {kind}, and there is "
            f"{len(blocks) or 'none'} in its {counted(len(pairs), 'row')}.\n"
            f"Add more, or pass {argument('dev')}."
        )
    random.Random(seed).shuffle(blocks)
    labels = pairs.labels
    if labels is None or len(set(labels)) > _MAX_CLASSES:
        labels = [""] * len(pairs)

    held = {row for block in _choose_blocks(blocks, labels, share) for row in blocks[block]}
    return pairs.take(row for row in range(len(pairs)) if row not in held), pairs.take(sorted(held))


def _inseparable_rows(pairs: Pairs) -> list[list[int]]:
    """Blocks of rows that share a group or are the same pair, directly or through other rows."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = range(len(pairs))
    texts = zip(map(folded, pairs.text_a), map(folded, pairs.text_b), strict=True)
    same_pair = _first_rows(f"{a}\n{b}" if a < b else f"{b}\n{a}" for a, b in texts)
    same_group = _first_rows(pairs.groups or rows)
    edges = np.array([[*rows, *rows], same_pair + same_group], np.int64)
    graph = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (len(rows), len(rows)))
    blocks = defaultdict(list)
    for row, component in enumerate(connected_components(graph, directed=False)[1].tolist()):
        blocks[component].append(row)
    return list(blocks.values())


def _first_rows(keys: Iterable[Hashable]) -> list[int]:
    """For each row, the first row that has the same key."""
    first: dict[Hashable, int] = {}
    return [first.setdefault(key, row) for row, key in enumerate(keys)]


def _choose_blocks(blocks: list[list[int]], labels: Sequence[Label], share: float) -> set[int]:
    counts = Counter(labels)
    blocks_with: dict[Label, list[int]] = {
        label: [] for label in sorted(counts, key=counts.__getitem__)
    }
    for block, rows in enumerate(blocks):
        for label in {labels[row] for row in rows}:
            blocks_with[label].append(block)

    # First one block of each class for either side, the rarest class first and training first.
    kept: set[int] = set()
    held: set[int] = set()
    for having in blocks_with.values():
        free = [block for block in having if block not in kept and block not in held]
        free.sort(key=lambda block: len(blocks[block]) > share * len(labels))  # huge ones last
        if free and kept.isdisjoint(having):
            kept.add(free.pop())
        if free and held.isdisjoint(having):
            held.add(free[0])

    # Then fill up class by class. A block counts under its rarest class.
    seen: set[int] = set()
    owed = 0.0
    for having in blocks_with.values():
        stratum = [block for block in having if block not in seen]
        seen.update(stratum)
        owed += sum(len(blocks[block]) * (share - (block in held)) for block in stratum)
        for block in stratum:
            if block not in kept and block not in held and len(blocks[block]) <= 2 * owed:
                held.add(block)
                owed -= len(blocks[block])
    return held or {0}
