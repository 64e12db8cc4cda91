from typing import Any

import keras
import numpy as np
from keras import ops

from keras_mpcnn.layers._pairs import halves
from keras_mpcnn.layers._types import Shape, Tensor, serializable
from keras_mpcnn.layers.spelling import Totals
from keras_mpcnn.text.readability import STRANGE_PAIR

# By spelling alone, texts are as likely to match as not when they share this much of it.
EVEN_OVERLAP, OVERLAP_SLOPE = 0.6, 24.0
SHORT_OF_A_COPY = 1e-6  # so that no other text ties with a copy
# One missed run is well above 1 / this, and what a piece's own key adds is far below.
MISSED_CODE_SCALE = 100.0


@serializable
class MatchRules(keras.layers.Layer):
    """The softmax of a model of matches, with what holds whatever the training pairs were about.

    - A text and its copy get the highest score, and no other pair does.
    - A pair in a script or a language that the model doesn't know is judged by its spelling.
    - If the texts differ in a number or a code, the weight `code_penalty` comes off the logits.

    Takes logits [n, classes] with the best match last, the `totals` of `Spelling`, and the stacked
    `ids` [N, L]. Gives probabilities [n, classes].
    """

    def build(self, logits_shape: Shape, totals_shape: Shape, ids_shape: Shape) -> None:
        self.code_penalty = self.add_weight(
            logits_shape[1:], "zeros", trainable=False, name="code_penalty"
        )

    def call(self, logits: Tensor, totals: Tensor, ids: Tensor) -> Tensor:
        classes = logits.shape[1]
        is_unknown, overlap = judged_by_spelling(totals)
        spelled = (overlap - EVEN_OVERLAP) * OVERLAP_SLOPE * np.linspace(0, 1, classes, dtype="f")
        logits = logits * (1 - is_unknown) + spelled * is_unknown
        probabilities = ops.softmax(logits - differ_in_a_code(totals) * self.code_penalty)

        a, b = halves(ids)
        differs = ops.max(ops.cast(ops.not_equal(a, b), logits.dtype), axis=1, keepdims=True)
        worst, best = np.eye(classes, dtype="float32")[[0, -1]]
        probabilities = probabilities * (1 - SHORT_OF_A_COPY) + worst * SHORT_OF_A_COPY
        return probabilities * differs + (1 - differs) * best

    def compute_output_shape(
        self, logits_shape: Shape, totals_shape: Shape, ids_shape: Shape
    ) -> Shape:
        return logits_shape


def judged_by_spelling(totals: Tensor) -> tuple[Tensor, Tensor]:
    """Each [n, 1]: 1 if the model doesn't know these texts, and how much spelling they share."""
    a, b = _sides(totals)
    other_script = sum(_step(2 * t.unknown_letters - t.letters) for t in (a, b))
    is_unknown = _step(other_script + _step(a.strangeness + b.strangeness - STRANGE_PAIR))
    missed = (a.missed_letters + b.missed_letters) / (a.letters + b.letters + 1e-6)
    return is_unknown, 1 - missed


def differ_in_a_code(totals: Tensor) -> Tensor:
    """[n, 1]: the number of signs, 0 to 2, that each text has a code which the other lacks."""
    a, b = _sides(totals)
    each_lacks_one = _step(sum(_step(MISSED_CODE_SCALE * t.missed_codes - 1) for t in (a, b)) - 1)
    # 1000 has no run that 10000 lacks, but as many codes should have as many digits.
    one_is_longer = _step(_step(ops.abs(a.digits - b.digits)) - _step(ops.abs(a.codes - b.codes)))
    return each_lacks_one + one_is_longer


def _sides(totals: Tensor) -> list[Any]:
    return [Totals(*ops.split(side, len(Totals._fields), axis=1)) for side in halves(totals)]


def _step(values: Tensor) -> Tensor:
    return ops.clip(values, 0, 1)
