"""The job of routing: the training data is single texts, with many examples of each intent.

Every intent is trained on, and dev is a few texts of each. The pairs to learn from are those that
`link` would meet: each text with the examples on its shortlist.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Splits, Texts
from keras_mpcnn.data.cells import folded
from keras_mpcnn.data.splits import Split
from keras_mpcnn.errors import argument
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.frontends.front_end import FrontEnd
from keras_mpcnn.frontends.states import TokenStates
from keras_mpcnn.jobs.candidates import Candidates
from keras_mpcnn.jobs.leaks import is_learned
from keras_mpcnn.jobs.matches import announce_matches
from keras_mpcnn.jobs.pairs import Job, TrainingRequest
from keras_mpcnn.jobs.sources import Sources
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.store.weights import Layer, Weights, without_layers
from keras_mpcnn.tasks.evaluation import Evaluation, Measurement
from keras_mpcnn.text.examples import Examples

_USUAL_SIZE = 5  # smaller clusters are sets of duplicates, and a model must carry over to new ones
_DEV_TEXTS, _MAX_DEV_SHARE = (50, 2000), 0.25
_NEIGHBOURS = 30
_NEAR_MATCHES, _NEAR_MISSES = 1, 2  # each text also gets one match and one miss at random
_COSINE_WEIGHT = 6.0


@dataclass(frozen=True)
class _Intents:
    """Texts with their intents."""

    train: Texts
    dev: Texts
    test: Texts | None
    examples: Texts  # all of the training file, so with any texts that were held out as dev


@dataclass(frozen=True)
class RoutingJob(Job):
    intents: _Intents
    earlier_shortlist: Weights  # that of the model that is trained further, if it has any

    @classmethod
    def of(cls, request: TrainingRequest) -> Self | None:
        sources = request.sources
        if not (intents := _intents_of(sources, request.options.dev_share)):
            return None
        announce_matches(sources.train)
        examples = Retriever(intents.train)
        train, dev = (
            _pairs(texts, intents.train, examples.by_spelling(texts.texts, _NEIGHBOURS // 3))
            for texts in (intents.train, intents.dev)
        )
        earlier = sources.init.shortlist_weights if sources.init else {}
        return cls(*request.checked(Splits(train, dev, sources.test)), intents, earlier)

    def splits(self, front_end: FrontEnd, states: TokenStates | None) -> Splits:
        """Pair the texts anew by the model's own vectors, which there was no model for before."""
        embedder, own = front_end.unfitted_embedder(states), self.intents
        examples = Retriever.of(embedder, own.train)
        train, dev = (
            _pairs(texts, own.train, examples.by_vectors(vectors, _NEIGHBOURS))
            for texts, vectors in (
                (own.train, examples.vectors[:]),
                (own.dev, embedder.embed(own.dev.texts)),
            )
        )
        return Splits(train, dev, self.draft.test)

    def shortlist_weights(
        self, front_end: FrontEnd, states: TokenStates | None, train: Examples, dev: Examples
    ) -> Weights:
        return _fitted(front_end, states, self.intents.train)

    def cosine_weight(self, front_end: FrontEnd) -> float:
        return _COSINE_WEIGHT * front_end.trained.has_fitted_cosine

    def measure(self, scorer: Scorer, split: Split, pairs: Pairs | None) -> Evaluation | None:
        """The job's own metric, and after it those of the pairs."""
        own, of_pairs = self.intents, super().measure(scorer, split, pairs)
        texts, examples = (own.dev, own.train) if split == "dev" else (own.test, own.examples)
        if not texts:
            return of_pairs
        routed = measure_routing(scorer, texts, examples).evaluation()
        return {
            "rows": routed["rows"],
            "metrics": routed["metrics"] | (of_pairs["metrics"] if of_pairs else {}),
            "intervals": routed["intervals"] | (of_pairs["intervals"] if of_pairs else {}),
            "baseline": routed["baseline"] | (of_pairs["baseline"] if of_pairs else {}),
        }

    def final_weights(self, front_end: FrontEnd, states: TokenStates | None) -> Weights:
        """From the same start as the first fit, so that the network meets cosines like those."""
        if len(self.intents.examples) == len(self.intents.train):
            return {}
        weights = (
            without_layers(front_end.trained.weights, Layer.SHORTLIST) | self.earlier_shortlist
        )
        before = front_end_of(replace(front_end.trained, weights=weights))
        return _fitted(before, states, self.intents.examples)

    @property
    def learned_texts(self) -> list[str]:
        return self.intents.examples.texts


def measure_routing(scorer: Scorer, data: Texts, examples: Texts) -> Measurement:
    """How often a text's best example has its cluster, whatever the threshold."""
    scorer.task.require_match_scores("link texts to examples")
    wanted, offered = np.array(data.clusters), np.array(examples.clusters)
    index = Retriever.of(scorer.shortlist_embedder, examples)
    rows, _ = Candidates.of(scorer, data.texts, index).scored()
    embedder = scorer.baseline_embedder
    nearest_rows = Retriever.of(embedder, examples).by_vectors(embedder.embed(data.texts), 1)
    ours, baseline = (
        (own[:, 0] >= 0) & (offered[own[:, 0]] == wanted) for own in (rows, nearest_rows)
    )
    sizes = {"rows": len(data), "queries": len(data), "corpus": len(examples)}
    extremes = np.array([False, True])
    return Measurement(sizes, ours, baseline, lambda hits: {"top_1": hits.mean().item()}, extremes)


def _fitted(front_end: FrontEnd, states: TokenStates | None, examples: Texts) -> Weights:
    clusters = np.unique(np.array(examples.clusters), return_inverse=True)[1]
    return front_end.fitted_to_clusters(examples.texts, clusters, states)


def _intents_of(sources: Sources, dev_share: float) -> _Intents | None:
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
        return _Intents(examples, sources.dev_texts, sources.test_texts, examples)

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
    return _Intents(train, dev, sources.test_texts, examples)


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
