import keras
from keras import ops

from keras_mpcnn.layers._pairs import halves, is_in_other
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, pairs_in, serializable


@serializable
class SparseFeatures(keras.layers.Layer):
    """The word overlap of two sets of tokens, A and B.

    Takes `tokens`. Gives [n, 4]: |A ∩ B| / (|A| + |B|), the same with each shared token counting
    its idf, and both again without stop words.
    """

    def call(self, tokens: Tokens) -> Tensor:
        ids, present = tokens["ids"], tokens["present"]
        same = ops.equal(ops.expand_dims(ids, 2), ops.expand_dims(ids, 1))
        # The repeats of a token share its one count, which makes sums over tokens sums over sets.
        once = present / ops.sum(ops.cast(same, present.dtype), axis=2)
        shared = is_in_other(tokens)

        def total(values: Tensor) -> Tensor:
            a, b = halves(ops.sum(values, axis=1))
            return a + b

        features = []
        for members in (once, once * (1 - tokens["is_stop_word"])):
            twice_size = 2 * ops.maximum(total(members), 1)  # twice, as both texts count the shared
            features.append(total(members * shared) / twice_size)
            features.append(total(members * shared * tokens["idf"]) / twice_size)
        return ops.stack(features, axis=1)

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (pairs_in(tokens_shape["ids"]), 4)
