"""The threshold for `dedupe`, when a model was trained further on few labels.

One false match joins two whole clusters, and a few labels can't show how rare false matches are. So
`dedupe` stays as strict as it was with the starting model, until the labels show that it need not.
"""

import numpy as np

from keras_mpcnn._utils.neighbours import exactly_nearest
from keras_mpcnn.data import Pairs
from keras_mpcnn.modeling.keras_model import KerasModel
from keras_mpcnn.prepare import Examples
from keras_mpcnn.runtime.scorer import Scorer
from keras_mpcnn.search.blend import logit
from keras_mpcnn.search.dedupe import default_threshold
from keras_mpcnn.store.trained import TrainedModel
from keras_mpcnn.tasks.thresholds import lowest_precision, match_threshold, precision_curve
from keras_mpcnn.text.encoded import EncodedTexts

_SAFE_PRECISION = 0.9
_PROBE_TEXTS, _PROBES_OF_EACH = 500, 4


def fit_dedupe_threshold(
    model: KerasModel, init: TrainedModel, labelled: Examples, held_out: np.ndarray
) -> float | None:
    """`held_out` are the cross-validated probabilities. None if the model's threshold will do."""
    task = model.trained.task
    if task.kind != "binary" or init.task.score_weights is None:
        return None
    curve = precision_curve(task, held_out, labelled.pairs)
    safe = [point["threshold"] for point in curve if lowest_precision(point) >= _SAFE_PRECISION]
    threshold = min([_as_strict_as(init, model, labelled.pairs), *safe])
    return threshold if threshold > match_threshold(task) else None


def _as_strict_as(init: TrainedModel, model: KerasModel, labelled: Pairs) -> float:
    """The new score that as many probes reach as reached the starting model's threshold."""
    earlier = KerasModel.restore(init)
    earlier.cached_states = model.cached_states
    probes = _probes(model.scorer, labelled)
    old, new = (
        np.sort(own.trained.task.scores(own.scorer.probabilities_of_ids(*probes)))
        for own in (earlier, model)
    )
    return float(1 / (1 + np.exp(-np.interp(default_threshold(init), old, logit(new)))))


def _probes(scorer: Scorer, labelled: Pairs) -> tuple[EncodedTexts, EncodedTexts]:
    """Texts with themselves and their nearest. A labelled pair's score would be too confident."""
    known = {*zip(labelled.text_a, labelled.text_b, strict=True)}
    texts = [*dict.fromkeys([*labelled.text_a, *labelled.text_b])]
    texts = texts[:: 1 + len(texts) // _PROBE_TEXTS]
    encoded = scorer.tokenize(texts)
    vectors = scorer.shortlist_embedder.embed_ids(encoded)
    pairs = [
        (a, b)
        for a, nearest in enumerate(exactly_nearest(vectors, vectors, _PROBES_OF_EACH)[0])
        for b in nearest
        if a == b or known.isdisjoint([(texts[a], texts[b]), (texts[b], texts[a])])
    ]
    firsts, seconds = np.transpose(pairs)
    return encoded.take(firsts), encoded.take(seconds)
