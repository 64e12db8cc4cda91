import keras
from keras import ops

from keras_mpcnn.layers._types import Shape, Tensor, serializable
from keras_mpcnn.layers.match_rules import judged_by_spelling

ALIKE = 0.4  # paraphrases lie below this, and texts in nearly the same words far above


@serializable
class Calibration(keras.layers.Layer):
    """The last word on the log-odds of a model of two classes. No epoch trains it.

    They become a weighted sum of the network's log-odds and 1, as in Platt scaling, and of a gain.
    Labels say that a pair matches, and not how well, so a network orders its matches by chance. So
    a pair that it takes for a match gains by how alike the texts are, beyond `ALIKE`. The last term
    is the cosine itself, which keeps texts on other topics out of routing and search.

    Takes logits [n, 2] and, for any gain, a cosine [n, 1] and the `totals` of `Spelling`. Gives
    logits [n, 2].
    """

    def build(
        self, logits_shape: Shape, cosine_shape: Shape = (), totals_shape: Shape = ()
    ) -> None:
        self.kernel = self.add_weight((4,), "zeros", trainable=False, name="kernel")

    def call(self, logits: Tensor, cosine: Tensor = None, totals: Tensor = None) -> Tensor:
        odds = logits[:, 1:] - logits[:, :1]
        slope, shift, gain, by_cosine = ops.split(ops.convert_to_tensor(self.kernel), 4)
        calibrated = odds * slope + shift
        if cosine is not None:
            calibrated += gain * likeness(odds, cosine, judged_by_spelling(totals)[1])
            calibrated += by_cosine * cosine
        return ops.pad(calibrated, [(0, 0), (1, 0)])

    def compute_output_shape(
        self, logits_shape: Shape, cosine_shape: Shape = (), totals_shape: Shape = ()
    ) -> Shape:
        return logits_shape


def likeness(odds: Tensor, cosine: Tensor, overlap: Tensor) -> Tensor:
    """What the gain is multiplied by. `overlap` is the share of spelling that the texts share."""
    return ops.relu((cosine + overlap) * 0.5 - ALIKE) * ops.clip(odds, 0, 1)
