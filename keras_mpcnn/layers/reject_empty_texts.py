import keras
import numpy as np
from keras import ops

from keras_mpcnn.layers._pairs import halves
from keras_mpcnn.layers._types import Shape, Tensor, serializable


@serializable
class RejectEmptyTexts(keras.layers.Layer):
    """Gives a pair with an empty text the first class, which is the lowest score.

    An empty text is a missing value. Left to the network, two of them would match perfectly.

    Takes probabilities [n, classes] and the stacked `ids` [N, L]. Gives [n, classes].
    """

    def call(self, probabilities: Tensor, ids: Tensor) -> Tensor:
        has_a, has_b = halves(ops.cast(ids[:, :1] > 0, probabilities.dtype))
        has_both, first_class = has_a * has_b, np.eye(1, probabilities.shape[1], dtype="float32")
        return probabilities * has_both + (1 - has_both) * first_class

    def compute_output_shape(self, probabilities_shape: Shape, ids_shape: Shape) -> Shape:
        return probabilities_shape
