from keras import ops

from keras_mpcnn.layers._pairs import best_in_other, halves, placed, same_tokens
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, pairs_in, serializable


@serializable
class SparseFeatures(TokenLayer):
    """The four word-overlap features that SM-CNN adds to its learned ones.

    For the two texts' sets of tokens A and B, they are `|A ∩ B| / (|A| + |B|)`, the same with each
    shared token weighted by its idf, and both again without stop words. The layer has no weights.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts.

    Returns:
        Features of shape `(pairs, 4)`.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> round(float(layers.SparseFeatures()(tokens)[0, 0]), 2)  # 1 shared, of 3 + 2
        0.2
    """

    def call(self, tokens: Tokens) -> Tensor:
        ids = tokens["ids"]
        same = ops.cast(
            ops.equal(ops.expand_dims(ids, 2), ops.expand_dims(ids, 1)), self.compute_dtype
        )
        # The repeats of a token share its one count, which makes sums over tokens sums over sets.
        once = 1 / ops.sum(same, axis=2, keepdims=True)
        shared = once * best_in_other(same_tokens(tokens))

        def total(counts: Tensor, weights: Tensor) -> Tensor:
            a, b = halves(ops.sum(counts * placed(tokens, weights), axis=1))
            return a + b

        features = []
        for members in (tokens["present"], tokens["present"] - tokens["is_stop_word"]):
            twice_size = 2 * ops.maximum(total(once, members), 1)  # both texts count a shared token
            features.append(total(shared, members) / twice_size)
            features.append(total(shared, members * tokens["idf"]) / twice_size)
        return ops.concatenate(features, axis=1)

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (pairs_in(tokens_shape["ids"]), 4)
