from keras import ops

from keras_mpcnn.layers._pairs import best_in_other, placed, same_tokens, token_cosines
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable


@serializable
class MatchChannels(TokenLayer):
    """Soft and exact match features: how well the other text matches each token.

    For one token, let `c` be its highest cosine with a token of the other text (at least 0), `e` be
    1 if the other text has the same token, and `w` be its rarity. Its four channels are `2c - 1`,
    `e`, `e * w` and `(1 - c) * w`. The layer has no weights.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts.

    Returns:
        Channels of shape `(2 * pairs, length, 4)`, with zeros on padding.

    Example:
        >>> ids = np.array([[1, 2, 3], [1, 4, 0]])  # one pair: the first text, then the second
        >>> tokens = layers.TokenEmbedding(vocabulary_size=10, dimensions=8)(ids)
        >>> exact = layers.MatchChannels()(tokens)[:, :, 1]
        >>> keras.ops.convert_to_numpy(exact).tolist()  # only token 1 is in both texts
        [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0]]
    """

    def call(self, tokens: Tokens) -> Tensor:
        closest = ops.relu(best_in_other(token_cosines(tokens)))
        present, rarity = placed(tokens, tokens["present"]), placed(tokens, tokens["rarity"])
        exact = best_in_other(same_tokens(tokens)) * present
        channels = [closest * 2 - present, exact, exact * rarity, (1 - closest) * rarity]
        return ops.concatenate(channels, axis=2)

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (*tokens_shape["ids"], 4)
