import keras
from keras import ops

from keras_mpcnn.layers._types import Shape, Tensor, serializable
from keras_mpcnn.layers.match_rules import judged_by_spelling

ALIKE = 0.4  # paraphrases lie below this, and texts in nearly the same words far above


@serializable
class Calibration(keras.layers.Layer):
    """The last word on the log-odds of a model of two classes. No epoch trains it.

    Labels say that a pair matches, and not how well, so a network orders its matches by chance.
    Here a pair that the network takes for a match gains `likeness` times the amount by which the
    mean of its cosine and its share of spelling is above `ALIKE`. Then come the slope and the shift
    of Platt scaling, in the weight `line`.

    Takes logits [n, 2] and, for any gain, a cosine [n, 1] and the `totals` of `Spelling`. Gives
    logits [n, 2].
    """

    def build(
        self, logits_shape: Shape, cosine_shape: Shape = (), totals_shape: Shape = ()
    ) -> None:
        self.line = self.add_weight((2,), "zeros", trainable=False, name="line")
        if cosine_shape:
            self.likeness = self.add_weight((1,), "zeros", trainable=False, name="likeness")

    def call(self, logits: Tensor, cosine: Tensor = None, totals: Tensor = None) -> Tensor:
        odds = logits[:, 1:] - logits[:, :1]
        if cosine is not None:
            excess = ops.relu((cosine + judged_by_spelling(totals)[1]) * 0.5 - ALIKE)
            odds += self.likeness * excess * ops.clip(odds, 0, 1)
        slope, shift = ops.split(ops.convert_to_tensor(self.line), 2)
        return ops.pad(odds * slope + shift, [(0, 0), (1, 0)])

    def compute_output_shape(
        self, logits_shape: Shape, cosine_shape: Shape = (), totals_shape: Shape = ()
    ) -> Shape:
        return logits_shape
