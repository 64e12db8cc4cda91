"""Completing the starting model with the weights that come from the data, and not from epochs."""

from dataclasses import replace

import numpy as np

from keras_mpcnn._utils.arrays import floats
from keras_mpcnn._utils.messages import log
from keras_mpcnn.data import Pairs
from keras_mpcnn.data.cells import quoted
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.prepare import Prepared
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import (
    AFTER_LOGITS,
    CALIBRATION,
    CODE_PENALTY,
    SPELLING,
    Layer,
    without_layers,
)
from keras_mpcnn.tasks import Binary, Ranking, Similarity
from keras_mpcnn.tasks.thresholds import match_threshold
from keras_mpcnn.text.codes import compare_codes
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.readability import STRANGE_PAIR
from keras_mpcnn.text.spelling import spelling_table
from keras_mpcnn.training.long_texts import excerpt_weights

_ENOUGH_PAIRS = 20_000
_LEARNABLE_SHARE = 0.2  # of the training tokens. With that many, an unknown script gets learned
_AGAINST_LIKENESS = -0.2  # a correlation that chance seldom gives, even among 100 labels
_PENALTY = 15.0  # in log-odds
_SELDOM = 0.01  # of the training pairs
# Matches with other codes are no slips of the labeller if they are this share of all matches, or
# of those that have codes on both sides.
_OF_ALL_MATCHES, _OF_MATCHES_WITH_CODES = 0.03, 0.25


def completed(prepared: Prepared) -> Prepared:
    """Add the tokens' spellings, the rules, the marks for long texts, and any fitted vectors."""
    start, train = prepared.start, prepared.train
    if start.config.model.window and not isinstance(start.task, Ranking):
        raise InputError(
            f"Only a model of ranking reads in windows, and this one's task is {start.task.name}.\n"
            f"Leave out the option window, or pass {argument('task', 'ranking')}."
        )
    count = len(train.pairs)
    sample = train.take(np.arange(0, count, 1 + count // _ENOUGH_PAIRS))
    weights = without_layers(start.weights, *AFTER_LOGITS, Layer.EXCERPTS)
    weights |= excerpt_weights(start, sample)
    if start.config.model.spelling and not (prepared.init and prepared.init.has_a_head):
        weights[SPELLING] = _spellings(start, sample)
    if count:
        if start.config.model.spelling and rewards_likeness(start, sample):
            weights[CODE_PENALTY] = _code_penalty(prepared, sample)
        if isinstance(start.task, Binary) and start.config.training.calibrate:
            weights[CALIBRATION] = floats([1, 0, 0, 0])  # it changes nothing until training is over
        weights |= prepared.job.shortlist_weights(
            front_end_of(start), prepared.frozen_states, train, prepared.dev
        )
    return replace(prepared, start=replace(start, weights=weights))


def rewards_likeness(start: TrainedModel, train: Examples) -> bool:
    """False if the highest label is no match, as when it is a distance or a contradiction."""
    if start.task.score_weights is None:
        return False
    cosines, scores = front_end_of(start).word_embedder.cosines(train.a, train.b), train.targets
    scores = start.task.scores(scores)
    if not (np.ptp(cosines) and np.ptp(scores)):
        return True
    least = min(_AGAINST_LIKENESS, -2.5 / np.sqrt(len(scores)))
    return bool(np.corrcoef(cosines, scores)[0, 1] > least)


def _spellings(start: TrainedModel, train: Examples) -> np.ndarray:
    """What is common in the training pairs gets learned, and so is not marked as unknown."""
    tokenizer, readability = start.tokenizer, start.readability
    counts = train.a.counts(tokenizer.size) + train.b.counts(tokenizer.size)
    is_unknown, totals = np.array(readability.unknown_tokens()), counts.sum(axis=0)
    if totals @ is_unknown > _LEARNABLE_SHARE * totals.sum():
        is_unknown &= totals == 0
    is_strange = counts @ readability.strangeness > STRANGE_PAIR
    is_seldom_strange = is_strange.sum() < _SELDOM * len(is_strange)
    strangeness = readability.strangeness * is_seldom_strange
    return spelling_table(tokenizer.spellings(), tokenizer.alphabet, is_unknown, strangeness)


def _code_penalty(prepared: Prepared, train: Examples) -> np.ndarray:
    """What each class loses where the texts differ in a code: nothing, if such pairs may match."""
    task, earlier = prepared.task, prepared.start.weights.get(CODE_PENALTY)
    grades, threshold = task.score_weights, match_threshold(task)
    assert grades is not None
    matches = train.pairs.take(np.flatnonzero(task.scores(train.targets) >= threshold - 1e-6))
    was_off = earlier is not None and not earlier.any()
    if prepared.job.allows_other_codes or was_off or _may_differ_in_codes(matches):
        return np.zeros(len(grades), np.float32)
    log.info(
        "Texts that differ in a number or a code won't match, as the labels don't say they do."
    )
    # Such texts may still be similar, so a grade at the threshold only yields to the one below.
    at_threshold = isinstance(task, Similarity) * np.isclose(grades, threshold)
    return np.where(at_threshold, 1, _PENALTY * (grades > threshold)).astype(np.float32)


def _may_differ_in_codes(matches: Pairs) -> bool:
    with_codes, differing = 0, []
    for pair in zip(matches.text_a, matches.text_b, strict=True):
        codes = compare_codes(*pair)
        with_codes += codes.are_in_both
        if codes.differ:
            differing.append(pair)
    enough = min(_OF_ALL_MATCHES * len(matches), _OF_MATCHES_WITH_CODES * with_codes)
    if len(differing) < max(enough, 2):
        return False
    log.info(
        f"{len(differing):,} matches differ in a number or a code, such as "
        f"{' and '.join(map(quoted, differing[0]))}. So the labels decide when that matters."
    )
    return True
