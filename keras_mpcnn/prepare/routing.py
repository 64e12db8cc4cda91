"""Preparing to route: the training data is single texts, with many examples of each intent.

Every intent is trained on, and dev is a few texts of each. The pairs to learn from are those that
`link` would meet: each text with the examples on its shortlist.
"""

from dataclasses import dataclass, replace

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn._utils.neighbours import nearest
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.cells import folded
from keras_mpcnn.errors import argument
from keras_mpcnn.prepare.leaks import is_learned
from keras_mpcnn.prepare.sources import Sources
from keras_mpcnn.search.ngrams import NgramIndex
from keras_mpcnn.text.embedder import Embedder

_USUAL_SIZE = 5  # smaller clusters are sets of duplicates, and a model must carry over to new ones
_DEV_TEXTS, _MAX_DEV_SHARE = (50, 2000), 0.25
_NEIGHBOURS = 30
_NEAR_MATCHES, _NEAR_MISSES = 1, 2  # each text also gets one match and one miss at random


@dataclass(frozen=True)
class Routing:
    """Texts with their intents."""

    train: Texts
    dev: Texts
    test: Texts | None
    examples: Texts  # all of the training file, so with any texts that were held out as dev


def routing_of(sources: Sources, dev_share: float) -> Routing | None:
    """None unless the data is of texts in large clusters, with no dev set of pairs."""
    data = sources.train
    if not (isinstance(data, Texts) and data.clusters) or sources.dev:
        return None
    distinct = {
        (folded(t), c): row
        for row, (t, c) in enumerate(zip(data.texts, data.clusters, strict=True))
    }
    examples = _take(data, [row for (text, _), row in distinct.items() if text])
    members = _members(examples)
    sizes = np.array([len(rows) for rows in members.values()], np.int64)
    if np.sum(sizes > 1) < 2 or np.median(np.repeat(sizes, sizes)) < _USUAL_SIZE:
        return None
    if left_out := len(data) - len(examples):
        log.info(f"{data.source}: {left_out:,} texts are empty or repeated, and are left out.")
    if sources.dev_texts:
        return Routing(examples, sources.dev_texts, sources.test_texts, examples)

    fewest, most = (count / len(examples) for count in _DEV_TEXTS)
    share, random = min(max(dev_share, min(fewest, _MAX_DEV_SHARE)), most), np.random.default_rng(0)
    # Evenly through the texts, cluster by cluster. Each cluster keeps two to make a pair of.
    order = [
        (row, place)
        for rows in members.values()
        for place, row in enumerate(random.permutation(rows))
    ]
    spare = [row for row, place in order if place >= 2]
    learned = is_learned(sources.init, examples.texts, examples.texts)
    if new := [row for row in spare if not learned[row]]:
        spare = new[:: 2 if learned.any() else 1]  # some of what is new must be trained on, too
    count = int(np.clip(round(share * len(examples)), 1, len(spare)))
    held = np.sort(np.take(spare, np.arange(count) * len(spare) // count))
    log.info(
        f"Holding out {count:,} texts as dev, and training on all {len(members):,} clusters. To "
        f"choose them yourself, pass {argument('dev')}."
    )
    dev = replace(_take(examples, held), source=f"the texts of {data.source} held out as dev")
    train = _take(examples, np.setdiff1d(np.arange(len(examples)), held))
    return Routing(train, dev, sources.test_texts, examples)


def routing_splits(routing: Routing, test: Pairs | None, embedder: Embedder | None) -> Splits:
    """Labelled pairs of each text with its neighbours: by `embedder`, or else by n-grams."""
    examples = routing.train
    if embedder:
        vectors = embedder.embed(examples.texts)

        def neighbours(texts: Texts) -> np.ndarray:
            own = vectors if texts is examples else embedder.embed(texts.texts)
            return nearest(own, vectors, _NEIGHBOURS)[0]
    else:
        index = NgramIndex(examples.texts)

        def neighbours(texts: Texts) -> np.ndarray:
            return index.nearest(index.embed(texts.texts), _NEIGHBOURS // 3)

    train, dev = (_pairs(texts, examples, neighbours(texts)) for texts in (examples, routing.dev))
    return Splits(train, dev, test)


def _pairs(texts: Texts, examples: Texts, neighbours: np.ndarray) -> Pairs:
    random, members = np.random.default_rng(0), _members(examples)
    clusters, own_clusters = np.array(examples.clusters), texts.clusters or ()
    pairs: dict[frozenset[str], tuple[str, str, int]] = {}
    for text, cluster, near in zip(texts.texts, own_clusters, neighbours, strict=True):
        near = np.array([row for row in near if row >= 0 and examples.texts[row] != text], np.int64)
        is_match = clusters[near] == cluster
        chosen = [
            *random.permutation(near[is_match][: 3 * _NEAR_MATCHES])[:_NEAR_MATCHES],
            *random.permutation(near[~is_match][: 3 * _NEAR_MISSES])[:_NEAR_MISSES],
            random.integers(len(examples)),
        ]
        if rows := members.get(cluster):
            chosen.append(rows[random.integers(len(rows))])
        for row in chosen:
            if (other := examples.texts[row]) != text:
                pairs.setdefault(
                    frozenset((text, other)), (text, other, int(clusters[row] == cluster))
                )
    text_a, text_b, labels = zip(*pairs.values(), strict=True)
    return Pairs(text_a, text_b, labels, source=texts.source)


def _members(texts: Texts) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for row, cluster in enumerate(texts.clusters or ()):
        members.setdefault(cluster, []).append(row)
    return members


def _take(texts: Texts, rows: list[int] | np.ndarray) -> Texts:
    clusters = texts.clusters or []
    return replace(
        texts, texts=[texts.texts[r] for r in rows], clusters=[clusters[r] for r in rows]
    )
