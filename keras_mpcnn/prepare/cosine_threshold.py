"""The threshold of a model that has seen no labels, and scores by its transformer's cosine."""

import random
from collections.abc import Sequence

import numpy as np

from keras_mpcnn._utils.messages import log
from keras_mpcnn.data.cells import folded
from keras_mpcnn.tasks.thresholds import MOSTLY_EQUIVALENT
from keras_mpcnn.text.embedder import Embedder

_ENOUGH_TEXTS = 100
# A handful of texts may all be duplicates, so these make up the number.
_UNRELATED = (
    "The harbour froze over in January",
    "Whisk three eggs into the flour",
    "Our goalkeeper was sent off",
    "Interest rates rose again",
    "How far away is the nearest star?",
    "She restores old violins",
)


def cosine_threshold(embedder: Embedder, texts: Sequence[str]) -> float:
    """Most of the way from the cosine of unrelated texts up to 1.

    Unrelated texts score near 0 with one transformer and near 0.8 with another, so that end of the
    scale is measured: it is the lower quartile of the cosines among the user's own texts.
    """
    distinct = sorted({folded(text): text for text in texts if text.strip()}.values())
    sample = random.Random(0).sample(distinct, min(len(distinct), _ENOUGH_TEXTS))
    vectors = embedder.embed([*sample, *_UNRELATED[len(sample) :]])
    unrelated = float(np.quantile((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)], 0.25))
    threshold = round(unrelated + MOSTLY_EQUIVALENT * (1 - unrelated), 3)
    log.info(f"Unrelated texts score about {unrelated:.2f}, so the threshold is {threshold:g}.")
    return threshold
