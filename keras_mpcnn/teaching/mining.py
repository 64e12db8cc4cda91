"""Mining pairs for a teacher to score: mostly neighbours, since random pairs all score low."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from keras_mpcnn._utils.neighbours import exactly_nearest
from keras_mpcnn.teaching.teacher import Embed

POOL = 20_000  # texts that are compared with each other, which bounds the memory

# A text takes its 3 nearest, and in each round 2 of the next 17, 1 of the next 180 and 1 of all.
_NEAREST, _BANDS = 3, ((3, 20, 2), (20, 200, 1))
_ENOUGH_PAIRS, _MAX_ROUNDS = 75_000, 6  # few texts get more rounds


def mined_pairs(
    texts: Sequence[str], embed: Embed, candidates: Sequence[str] | None = None
) -> Iterator[tuple[str, str]]:
    """Pairs of `texts` with each other, or with `candidates`. Pools are embedded only as needed."""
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
