"""Training on long texts: which rule takes their excerpts, and the one excerpt to learn from."""

from collections import Counter
from dataclasses import replace

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.frontends import front_end_of
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.store.weights import SENTENCE_MARKS, Weights
from keras_mpcnn.text.examples import Examples
from keras_mpcnn.text.excerpts import Boilerplate, sentence_marks

_COMMON_SHARE, _COMMON_ROWS = 0.2, 5
_MOSTLY = 0.8
_TELLING_TOKENS = 16  # by which an opening or an ending is known again


def excerpt_weights(start: TrainedModel, train: Examples) -> Weights:
    """The weight of `layers.TakeExcerpts`, if the model is to have that layer."""
    config = start.config.model
    if not (config.window or (config.skip_boilerplate and train.pairs)):
        return {}
    marks = start.weights.get(SENTENCE_MARKS)
    marks = sentence_marks(start.tokenizer) if marks is None else marks
    return {SENTENCE_MARKS: marks} if config.window or _has_boilerplate(start, train, marks) else {}


def focused(examples: Examples, model: TrainedModel) -> Examples:
    """Each pair as one excerpt. Of a passage, that is the window most like the query.

    A right passage is right for that window more likely than for any other, and of a wrong one it
    is the hardest negative. So a passage costs an epoch no more than a sentence does.
    """
    excerpts = model.excerpts(examples.a, examples.b)
    if len(excerpts.owners) > len(examples.pairs):
        cosines = front_end_of(model).word_embedder.cosines(excerpts.a, excerpts.b)
        excerpts = excerpts.take(excerpts.best(cosines))
    return replace(examples, a=excerpts.a, b=excerpts.b)


def _has_boilerplate(start: TrainedModel, train: Examples, marks: np.ndarray) -> bool:
    """Whether a long opening or ending that two texts share says nothing of their label.

    It does not if many rows have the same one. Otherwise it may be what makes documents alike, so
    only a model of matches ignores it, and only if the labels don't speak against that.
    """
    excerpts = Boilerplate().of_texts(marks, train.a, train.b)
    rows = np.flatnonzero(excerpts.a.lengths < train.a.lengths).tolist()
    is_of_matches = start.task.kind == "binary"
    if not rows:
        return SENTENCE_MARKS in start.weights if start.has_a_head else is_of_matches
    opens = excerpts.a.starts > train.a.starts
    parts = slice(-_TELLING_TOKENS, None), slice(_TELLING_TOKENS)
    commonest = max(
        Counter(train.a[row][parts[int(opens[row])]].tobytes() for row in rows).values()
    )
    is_common = commonest >= max(_COMMON_SHARE * len(train.pairs), _COMMON_ROWS)
    if is_common:
        log.info("Many pairs share one long opening or ending, so the model leaves such text out.")
    return is_common or (is_of_matches and train.targets[rows, -1].mean() < _MOSTLY)
