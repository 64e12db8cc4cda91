"""Train, dev and test sets, and holding out a share of the pairs without leaks."""

import hashlib
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.data.pairs import Label, Pairs
from keras_mpcnn.data.table import counted
from keras_mpcnn.errors import InputError, argument

Split = Literal["train", "dev", "test"]
_MAX_CLASSES = 20
_FEW_BLOCKS = 10
_LARGEST_BLOCK = 1 / 3  # of all rows. A larger one would leave too little to train on


@dataclass(frozen=True)
class Splits:
    """The training pairs, with the dev and test pairs if the data has any."""

    train: Pairs
    dev: Pairs | None = None
    test: Pairs | None = None


def fingerprints(text_a: Iterable[str], text_b: Iterable[str]) -> np.ndarray:
    """A 64-bit hash of each pair. It ignores the texts' order, case and spacing."""
    keys = ("\n".join(sorted(pair_key(a, b))) for a, b in zip(text_a, text_b, strict=True))
    digests = (hashlib.blake2b(k.encode(errors="replace"), digest_size=8).digest() for k in keys)
    return np.frombuffer(b"".join(digests), "<u8")


def hold_out_by_text(pairs: Pairs, share: float, is_learned: np.ndarray) -> tuple[Pairs, Pairs]:
    """Split pairs into (train, dev) by their hashes, whatever other rows there are.

    So a pair falls on the same side in every run. Rows that `is_learned` marks stay in train, if
    there are others. With few distinct labels, each is on both sides if it can be.
    """
    blocks, labels = _blocks(pairs, share), _strata(pairs)
    if pairs.groups is None:
        hashes = fingerprints(pairs.text_a, pairs.text_b)
    else:  # by the query, since a group may gain candidates, and files number groups differently
        hashes = fingerprints(pairs.text_a, pairs.text_a)
    # The lowest hash would favour large blocks, so its other half is the block's draw.
    draws = [int(hashes[rows].min()) % 2**32 / 2**32 for rows in blocks]
    is_unfit = [is_learned[r].any() or len(r) > _LARGEST_BLOCK * len(pairs) for r in blocks]
    order = np.lexsort(np.array([draws, is_unfit])).tolist()
    held = {block for block in order if draws[block] < share and not is_unfit[block]}
    # By chance, a small set could get too few pairs to measure anything on.
    fit = (block for block in order if block not in held and not is_unfit[block])
    held.update(islice(fit, max(min(int(share * len(blocks)), _FEW_BLOCKS) - len(held), 0)))
    kept: set[int] = set()
    for label, _ in reversed(Counter(labels).most_common()):
        having = [block for block in order if any(labels[row] == label for row in blocks[block])]
        if held.issuperset(having) or len(having) == 1:
            kept.add(having[-1])
        held -= kept
        free = [b for b in having[:-1] if b not in kept and not is_learned[blocks[b]].any()]
        if held.isdisjoint(having) and free:
            held.add(free[0])
        kept.update([block for block in having if block not in held][-1:])
    return _divided(pairs, (blocks[block] for block in held or order[:1]))


def hold_out(pairs: Pairs, share: float, seed: int) -> tuple[Pairs, Pairs]:
    """Split pairs into (train, dev) at random, as the benchmarks with no dev set are split.

    With few distinct labels, each is held out in proportion and is on both sides if it can be.
    """
    blocks = _blocks(pairs, share)
    random.Random(seed).shuffle(blocks)
    return _divided(pairs, (blocks[b] for b in _choose_blocks(blocks, _strata(pairs), share)))


def _blocks(pairs: Pairs, share: float) -> list[list[int]]:
    """The sets of rows that stay on one side: a group, and the copies of a pair, swapped or not."""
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
    return blocks


def _strata(pairs: Pairs) -> Sequence[Label]:
    labels = pairs.labels
    return [""] * len(pairs) if labels is None or len(set(labels)) > _MAX_CLASSES else labels


def _divided(pairs: Pairs, held_blocks: Iterable[list[int]]) -> tuple[Pairs, Pairs]:
    held = {row for rows in held_blocks for row in rows}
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
