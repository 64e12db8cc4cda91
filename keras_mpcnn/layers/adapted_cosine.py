import keras

from keras_mpcnn.layers._pairs import compare, halves
from keras_mpcnn.layers._types import Shape, Tensor, pairs_in, serializable


@serializable
class AdaptedCosine(keras.layers.Layer):
    """The cosine of two texts' embeddings, after a learned linear change: cos(u + Au, v + Av).

    A starts at zero, so the layer starts as the plain cosine.

    Takes embeddings [N, d]. Gives [n, 1].
    """

    def build(self, embeddings_shape: Shape) -> None:
        self.kernel = self.add_weight((embeddings_shape[1],) * 2, "zeros", name="kernel")

    def call(self, embeddings: Tensor) -> Tensor:
        u, v = halves(embeddings + embeddings @ self.kernel)
        return compare(u, v, ["cosine"], axis=1)[0]

    def compute_output_shape(self, embeddings_shape: Shape) -> Shape:
        return (pairs_in(embeddings_shape), 1)
