import keras
from keras import ops

from keras_mpcnn.layers._types import Shape, Tensor, serializable
from keras_mpcnn.layers.match_rules import judged_by_spelling

ALIKE = 0.4  # paraphrases lie below this, and texts in nearly the same words far above


@serializable
class Likeness(keras.layers.Layer):
    """By how much the mean of two texts' cosine and their share of spelling is above `ALIKE`.

    A model of two classes has learned only that a pair matches, and so orders its matches by chance.
    This feature starts with a large weight, so the more alike come first unless labels say otherwise.

    Takes a cosine [n, 1], and the `totals` of `Spelling`. Gives [n, 1].
    """

    def call(self, cosine: Tensor, totals: Tensor) -> Tensor:
        return ops.relu((cosine + judged_by_spelling(totals)[1]) * 0.5 - ALIKE)

    def compute_output_shape(self, cosine_shape: Shape, totals_shape: Shape) -> Shape:
        return cosine_shape
