"""Choosing the pairs that are most worth labelling: uncertain ones that differ from each other."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs, Texts
from keras_mpcnn.data.cells import folded, pair_key
from keras_mpcnn.data.writing import as_records, distinct_names
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.jobs.candidates import Candidates
from keras_mpcnn.retrieval.hits import has_content
from keras_mpcnn.retrieval.retriever import Retriever
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.tasks import Binary, Task

_MAX_QUERIES = 5000  # or ten for each pair that is asked for: more would add time, not choice
_POOL = 4  # varied pairs are picked from this many times as many uncertain ones
_RIVALS = 2  # on dev, this beat 1 and 4


# A pair to label: `text_a`, `text_b`, an empty `label` and, from tables, the cells of both rows.
Suggestion = dict[str, Any]


def check_count(task: Task, count: int) -> None:
    task.require_match_scores("suggest pairs")
    if count < 1:
        raise InputError(f"{argument('count', count)} asks for no pairs.\nAsk for 1 at least.")


def header(left: Texts, right: Texts | None) -> list[str]:
    names = ["text_a", "text_b", "label"]
    for side, table in (("left", left), ("right", right or left)):
        names += [f"{side}_{name}" for name in table.header] * table.is_table
    return distinct_names(names)


def suggest(
    scorer: Scorer, left: Texts, right: Texts | None, count: int, labelled: Pairs | None
) -> list[Suggestion]:
    """Pairs within `left`, or across both tables, with the most useful first."""
    tables = left, left if right is None else right
    rows = [{text: row for row, text in reversed([*enumerate(t.texts)])} for t in tables]
    cells = []
    for pair in _chosen(
        scorer, left.texts, None if right is None else right.texts, count, labelled
    ):
        sides = zip(tables, rows, pair, strict=True)
        own = [t.cells[row_of[text]] for t, row_of, text in sides if t.is_table]
        cells.append([*pair, None, *chain(*own)])
    return [*as_records(header(left, right), cells)]


def _chosen(
    scorer: Scorer,
    texts: Sequence[str],
    right: Sequence[str] | None,
    count: int,
    labelled: Pairs | None,
) -> list[tuple[str, str]]:
    firsts = _distinct(texts)
    index = Retriever.of(scorer.shortlist_embedder, firsts if right is None else _distinct(right))
    drawn = np.random.default_rng(0).permutation(len(firsts))[: max(_MAX_QUERIES, 10 * count)]
    queries = [firsts[row] for row in drawn]
    rows, scores = Candidates.of(scorer, queries, index).scored()

    seen = set(map(pair_key, labelled.text_a, labelled.text_b)) if labelled else set()
    is_new = np.zeros(rows.shape, bool)
    for place, query in np.argwhere(rows.T >= 0).tolist():  # a pair counts where it ranks best
        key = pair_key(queries[query], index.texts[rows[query, place]])
        is_new[query, place] = len(key) == 2 and key not in seen
        seen.add(key)

    pool = _most_uncertain(scorer.task, scores, is_new, right is not None, _POOL * count)
    pairs = [(queries[query], index.texts[rows[query, place]]) for query, place in pool.tolist()]
    if len(pairs) < count:
        log.warning(f"Only {len(pairs):,} new pairs are alike enough to be worth a label.")
    sides = (scorer.shortlist_embedder.embed([pair[side] for pair in pairs]) for side in (0, 1))
    return [pairs[place] for place in _varied(np.add(*sides), count)] if pairs else []


def _distinct(texts: Sequence[str]) -> list[str]:
    return list({folded(text): text for text in texts if has_content(text)}.values())


def _most_uncertain(
    task: Task, scores: np.ndarray, is_new: np.ndarray, is_across: bool, count: int
) -> np.ndarray:
    """[count, 2]: the places in `scores` that may lie near the true threshold."""
    places, own = np.argwhere(is_new), scores[is_new]
    # Across two tables, a link is a choice between a row's best candidates.
    decides = places[:, 1] < _RIVALS if is_across else np.ones(len(places), bool)
    others, places, own = places[~decides], places[decides], own[decides]
    places, own = places[np.argsort(own)], np.sort(own)
    # Distances are in ranks, which mean the same on every model's scale. A model of similarity
    # has no fitted threshold, so the middle of the scores stands in.
    centre = np.sum(own < task.threshold) if isinstance(task, Binary) else len(own) / 2
    ranks = np.argsort(np.abs(np.arange(len(own)) - centre))
    if is_across and not isinstance(task, Binary) and len(own) > 2 * count:
        # Clear matches and their runners-up show which words decide, such as an edition's number.
        ranks = np.linspace(len(own) // 4, len(own) - 1, count, dtype=np.int64)
    return np.vstack([places[ranks], others])[:count]


def _varied(vectors: np.ndarray, count: int) -> list[int]:
    """Start with the first, and always add the one that is least like all that were chosen."""
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    chosen, likeness = [], np.full(len(vectors), -np.inf)
    for _ in range(min(count, len(vectors))):
        chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, vectors @ vectors[chosen[-1]])
        likeness[chosen[-1]] = np.inf
    return chosen
