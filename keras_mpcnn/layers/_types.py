"""Names for what passes between the layers."""

from typing import Any, TypedDict

import keras

Tensor = Any
Shape = tuple[int | None, ...]

serializable = keras.saving.register_keras_serializable(package="keras_mpcnn")


class Tokens(TypedDict):
    """A batch of texts, as `TokenEmbedding` gives it. A graph computes only the parts it uses."""

    ids: Tensor  # [N, L]
    present: Tensor  # [N, L], 0 on padding and 1 elsewhere
    lengths: Tensor  # [N, 1, 1]
    vectors: Tensor  # [N, L, d], zero on padding
    directions: Tensor  # [N, L, d], the vectors at unit length
    norms: Tensor  # [N, L]
    distinct: Tensor  # [U, d], the vector of each distinct token, the padding's first
    slots: Tensor  # [N, L], each token's row in `distinct`
    # What the training data says of each token, [N, L]. Of P pairs, df hold it.
    rarity: Tensor  # log(1 + P/df) / log P
    idf: Tensor  # log(P/df)
    inverse_count: Tensor  # 1/df
    is_digit: Tensor
    is_stop_word: Tensor


def pairs_in(stacked: Shape) -> int | None:
    """The number of pairs in a tensor of stacked texts."""
    return None if stacked[0] is None else stacked[0] // 2
