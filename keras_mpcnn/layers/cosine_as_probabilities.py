import keras
from keras import ops

from keras_mpcnn.layers._pairs import halves
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class CosineAsProbabilities(keras.layers.Layer):
    """The output of an untrained model: probabilities of -1 and 1 whose expectation is the cosine.

    Takes embeddings [N, d] of length 1. Gives [n, 2].
    """

    def call(self, embeddings: Tensor) -> Tensor:
        u, v = halves(embeddings)
        share = ops.clip((ops.sum(u * v, axis=1, keepdims=True) + 1) * 0.5, 0, 1)
        return ops.concatenate([1 - share, share], axis=1)

    def compute_output_shape(self, embeddings_shape: Shape) -> Shape:
        return (pairs_in(embeddings_shape), 2)
