"""Labelled pairs, out of data that says only which texts match."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, compress, pairwise

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.cells import folded, quoted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.leaks import is_learned
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.store.trained import TrainedModel

_PARTNERS = 2  # matches that each text of a cluster is paired with
_NEAR_MISSES = (
    10  # a near miss is drawn from about this many of the closest texts of other clusters
)
_MOST_OWN_NEIGHBOURS = 200
_POOL = 10_000  # pairs among which near misses are sought, which bounds the time and the memory


def announce_matches(data: Pairs | Texts) -> None:
    """Say how data with no label for each pair is understood. For pairs, that is a guess."""
    if isinstance(data, Texts):
        log.info(
            f"{data.source}: texts with the same {quoted(str(data.columns['group']))} are taken to "
            "match, and negatives are made from the others."
        )
    else:
        log.warning(
            f"{data.source}: no labels were found, so the two texts of each row are taken to "
            "match, and negatives are made from the others. If it has labels, name their column "
            f"with {argument('label')}."
        )


def splits_of_matches(
    data: Pairs | Texts,
    dev: Pairs | Texts | None,
    test: Pairs | Texts | None,
    dev_share: float,
    init: TrainedModel | None = None,
) -> Splits:
    """Splits labelled 1 and 0. Each has its own clusters, and makes its negatives from those."""
    train = _clustered_pairs(data)
    if dev is None:
        train, held = _hold_out_clusters(train, dev_share, init)
        dev = _with_negatives(
            replace(held, source=f"the clusters of {data.source} held out as dev")
        )
        log.info(f"Holding out {len(set(held.groups or ())):,} clusters as dev.")

    def labelled(given: Pairs | Texts | None) -> Pairs | None:
        if given is None or (isinstance(given, Pairs) and given.labels):
            return given
        return _with_negatives(_clustered_pairs(given))

    return Splits(_with_negatives(train), labelled(dev), labelled(test))


def _hold_out_clusters(
    matches: Pairs, share: float, init: TrainedModel | None
) -> tuple[Pairs, Pairs]:
    """Each side gets two clusters of matches at least, since one alone gives no negatives."""
    groups = matches.groups or ()
    rows = zip(groups, matches.text_a, matches.text_b, strict=True)
    clusters = list(dict.fromkeys(group for group, a, b in rows if a != b))
    if len(clusters) < 4:
        raise InputError(
            f"{matches.source}: its texts make {len(clusters)} clusters of two or more, and it "
            "takes 4 to hold some out and to make negatives.\nAdd more, or add a column of labels."
        )
    random.Random(0).shuffle(clusters)
    learned = set(compress(groups, is_learned(init, matches.text_a, matches.text_b)))
    clusters.sort(key=learned.__contains__)  # what the starting model has learned goes last
    count = min(round(share * len(clusters)), len(clusters) - len(learned))
    held = set(clusters[: np.clip(count, 2, len(clusters) - 2)])
    is_held = np.array([group in held for group in groups])
    return matches.take(np.flatnonzero(~is_held)), matches.take(np.flatnonzero(is_held))


def _clustered_pairs(data: Pairs | Texts) -> Pairs:
    """The matching pairs, with their clusters as groups.

    Clusters that share a text are one. A text alone in its cluster is paired with itself, which
    marks it as good only for negatives.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    pairs = _pairs_within_clusters(data) if isinstance(data, Texts) else data
    ids: dict[str | int, int] = {}
    a, b = (  # an empty text joins nothing
        [ids.setdefault(folded(text) or row, len(ids)) for row, text in enumerate(side)]
        for side in (pairs.text_a, pairs.text_b)
    )
    links = coo_array((np.ones(len(a), bool), (a, b)), (len(ids), len(ids)))
    clusters = connected_components(links, directed=False)[1]
    return replace(pairs, labels=None, groups=clusters[a].astype(str).tolist())


def _with_negatives(matches: Pairs) -> Pairs:
    """Each match, then its first text with a near miss and a random text from other clusters."""
    if len(set(matches.groups or ())) < 2:
        raise InputError(
            f"{matches.source}: its texts all match each other, directly or by a chain, so there "
            "are none to make negatives of.\nGive more clusters, or add a column of labels."
        )
    draw, rows = random.Random(0), list(range(len(matches)))
    draw.shuffle(rows)
    made: dict[tuple[str, str], int] = {}
    for pool in np.array_split(rows, -(-len(rows) // _POOL)):
        for a, b, label in _labelled(matches.take(pool), draw):
            made.setdefault((a, b), label)
    if 1 not in made.values():
        raise InputError(
            f"{matches.source}: no two different texts match.\nGive clusters of two texts or more."
        )
    text_a, text_b = zip(*made, strict=True)
    return Pairs(text_a, text_b, list(made.values()), source=matches.source)


def _labelled(matches: Pairs, draw: random.Random) -> Iterator[tuple[str, str, int]]:
    cluster_of = dict(zip(matches.text_b, matches.groups or (), strict=True))
    candidates = list(cluster_of)
    clusters = np.array(list(cluster_of.values())).astype(np.int64)
    # A text's own cluster takes some of the nearest places.
    own = min(int(np.median(np.bincount(clusters)[clusters])), _MOST_OWN_NEIGHBOURS)
    neighbours = Retriever(Texts(candidates)).by_spelling(matches.text_a, _NEAR_MISSES + own)
    rows = zip(matches.text_a, matches.text_b, matches.groups or (), neighbours, strict=True)
    for a, b, cluster, near in rows:
        if a == b:
            continue
        yield a, b, 1
        if len(others := np.flatnonzero(clusters != int(cluster))):
            near = near[(near >= 0) & (clusters[near] != int(cluster))]
            for choices in (near if len(near) else others, others):
                yield a, candidates[choices[draw.randrange(len(choices))]], 0


def _pairs_within_clusters(data: Texts) -> Pairs:
    members: dict[str, dict[str, None]] = defaultdict(dict)
    for text, cluster in zip(data.texts, data.clusters or (), strict=True):
        members[cluster][text] = None
    draw = random.Random(0)
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for texts in map(list, members.values()):
        # Each ring joins the whole cluster, with pairs in proportion to its size.
        rings = (draw.sample(texts, len(texts)) for _ in range(_PARTNERS))
        for pair in chain.from_iterable(pairwise([*ring, ring[0]]) for ring in rings):
            pairs.setdefault(frozenset(pair), pair)
    text_a, text_b = zip(*pairs.values(), strict=True)
    return Pairs(text_a, text_b, source=data.source)
