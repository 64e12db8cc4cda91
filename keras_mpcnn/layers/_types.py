"""The types of what passes between the layers.

In the shapes given by comments and private helpers, n is the number of pairs, N = 2n the number of
texts, L their padded length, T their number of windows, and d the vectors' dimensions.
"""

from typing import Any, TypedDict

import keras

Tensor = Any
Shape = tuple[int | None, ...]

serializable = keras.saving.register_keras_serializable(package="keras_mpcnn")


class Tokens(TypedDict):
    """A batch of texts, as `TokenEmbedding` gives it: a table of its U distinct tokens, and where
    each of them stands. What depends on a token alone is computed on the table, and so only once.
    """

    ids: Tensor  # [N, L]
    slots: Tensor  # [N, L], each place's row in the table. Row 0 is the padding, all zeros
    lengths: Tensor  # [N, 1, 1]
    vectors: Tensor  # [U, d]
    directions: Tensor  # [U, d], the vectors at length 1
    norms: Tensor  # [U, 1], like all that follow
    present: Tensor  # 0 for the padding and 1 for the rest
    rarity: Tensor  # log(1 + P/df) / log P, where df of the P training pairs hold the token
    idf: Tensor  # log(P/df)
    inverse_count: Tensor  # 1/df
    is_digit: Tensor
    is_stop_word: Tensor


TRAITS = ("present", "rarity", "idf", "inverse_count", "is_digit", "is_stop_word")  # of `Tokens`


def pairs_in(stacked: Shape) -> int | None:
    """The number of pairs in a tensor of stacked texts."""
    return None if stacked[0] is None else stacked[0] // 2
