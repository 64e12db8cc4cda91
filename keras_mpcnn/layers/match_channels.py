import keras
from keras import ops

from keras_mpcnn.layers._pairs import best_in_other, placed, same_tokens, token_cosines
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable


@serializable
class MatchChannels(keras.layers.Layer):
    """Tells each token how well the other text matches it.

    Let c be its best cosine with a token there (at least 0), e be 1 if the same token is there,
    and w be its rarity. Takes `tokens`. Gives [N, L, 4]: 2c - 1, e, ew and (1 - c)w, and zeros on
    padding.
    """

    def call(self, tokens: Tokens) -> Tensor:
        closest = ops.relu(best_in_other(token_cosines(tokens)))
        present, rarity = placed(tokens, tokens["present"]), placed(tokens, tokens["rarity"])
        exact = best_in_other(same_tokens(tokens)) * present
        channels = [closest * 2 - present, exact, exact * rarity, (1 - closest) * rarity]
        return ops.concatenate(channels, axis=2)

    def compute_output_shape(self, tokens_shape: dict[str, Shape]) -> Shape:
        return (*tokens_shape["ids"], 4)
