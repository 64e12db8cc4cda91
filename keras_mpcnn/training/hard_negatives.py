"""Negatives from the model's own shortlist: the wrong candidates that `search` and `link` meet."""

import numpy as np

from keras_mpcnn.data import Pairs
from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.jobs.trial_run import KnownMatches
from keras_mpcnn.retrieval.retriever import SHORTLIST, Retriever
from keras_mpcnn.text.embedder import Embedder
from keras_mpcnn.text.examples import Examples

_MAX_QUERIES, _MAX_CORPUS = 10_000, 50_000
_NEAR_COPY = 0.9  # by the cosine of spellings. Unlabelled, such a pair is more likely a match
_ENOUGH_EVIDENCE, _MOST_ERRORS = 30, 0.2


def hard_negatives(
    examples: Examples, embedder: Embedder, each: int, excluded: set[frozenset[str]]
) -> Examples:
    """Up to `each` for every first text that has a match. They keep that text's group."""
    pairs, known, random = examples.pairs, KnownMatches(examples), np.random.default_rng(0)
    matches = np.flatnonzero(examples.targets[:, -1] > 0.5).tolist()
    firsts = {pairs.text_a[row]: row for row in matches}
    seconds = {text: row for row, text in enumerate(pairs.text_b) if text.strip()}
    if not (firsts and seconds and _labels_name_all_matches(pairs, known)):
        return examples.take(np.arange(0))
    rows_a, rows_b = (
        random.permutation([*rows.values()])[:most]
        for rows, most in ((firsts, _MAX_QUERIES), (seconds, _MAX_CORPUS))
    )
    queries, corpus = [pairs.text_a[row] for row in rows_a], [pairs.text_b[row] for row in rows_b]
    found = Retriever.of(embedder, corpus).shortlist(
        queries, embedder.embed(queries), 2 * SHORTLIST
    )
    is_wrong = known.clusters(queries)[:, None] != known.clusters(corpus)[found.rows]
    is_wrong &= (found.rows >= 0) & (found.ngrams < _NEAR_COPY)

    chosen: list[tuple[int, int]] = []
    taken = excluded | known.labels.keys()
    for query, row_a, rows, wrong in zip(queries, rows_a, found.rows, is_wrong, strict=True):
        new = [row for row in rows[wrong].tolist() if pair_key(query, corpus[row]) not in taken]
        for row in random.permutation(new[: 2 * each])[:each].tolist():
            taken.add(pair_key(query, corpus[row]))
            chosen.append((row_a, rows_b[row]))
    a, b = np.array(chosen, np.int64).reshape(-1, 2).T
    left, right = examples.take(a), examples.take(b)
    negatives = Pairs(left.pairs.text_a, right.pairs.text_b, groups=left.pairs.groups)
    return Examples(negatives, left.a, right.b, np.eye(2, dtype=np.float32)[np.zeros_like(a)])


def _labels_name_all_matches(pairs: Pairs, known: KnownMatches) -> bool:
    """Whether a text that has a labelled match seldom has others that the labels don't lead to.

    Each labelled pair tests that: would it have been taken for a negative, without its own label?
    """
    errors = []
    for a, b in zip(map(folded, pairs.text_a), map(folded, pairs.text_b), strict=True):
        is_match = known.labels[frozenset((a, b))]
        if known.partners[a] > is_match and not (is_match and known.partners[b] > 1):
            errors.append(is_match)
    return len(errors) >= _ENOUGH_EVIDENCE and bool(np.mean(errors) <= _MOST_ERRORS)
