"""Arithmetic between the two texts of each pair."""

import math
from collections.abc import Callable, Sequence

from keras import ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._types import Tensor, Tokens

# Masks add this in place of infinity, which an exported graph would multiply by zero.
LARGE = 1e4


def halves(stacked: Tensor) -> list[Tensor]:
    """The first texts and the second ones."""
    return ops.split(stacked, 2, axis=0)


def compare(x: Tensor, y: Tensor, units: Sequence[str], axis: int) -> list[Tensor]:
    """Each unit between the vectors along `axis`, which is kept."""

    def total(values: Tensor) -> Tensor:
        return ops.sum(values, axis=axis, keepdims=True)

    difference = x - y
    # The small terms keep values and gradients finite for zero vectors and identical texts.
    formulas = {
        "cosine": lambda: total(x * y) / ops.sqrt(total(x * x) * total(y * y) + 1e-16),
        "euclidean": lambda: ops.sqrt(total(ops.square(difference)) + 1e-12),
        "abs_diff": lambda: ops.abs(difference),
    }
    return [formulas[unit]() for unit in units]


def compared_size(units: Sequence[str], length: int) -> int:
    """How many numbers `compare` gives for two vectors of this length."""
    return sum(length if unit == "abs_diff" else 1 for unit in units)


def flatten(features: Tensor) -> Tensor:
    return ops.reshape(features, (-1, math.prod(features.shape[1:])))


def join(stacked: Tensor, symmetric: bool) -> Tensor:
    """[N, k] to [n, 2k]: side by side or, to hide their order, as mean and absolute difference."""
    a, b = halves(stacked)
    return ops.concatenate([(a + b) * 0.5, ops.abs(a - b)] if symmetric else [a, b], axis=1)


def placed(tokens: Tokens, rows: Tensor) -> Tensor:
    """A value for each distinct token, [U, k], at each place where it stands: [N, L, k]."""
    return gather(rows, tokens["slots"])


def placed_in_halves(tokens: Tokens, rows: Tensor) -> list[Tensor]:
    """[n, L, k] twice. They are split before they are gathered, because splitting copies."""
    return [gather(rows, slots) for slots in halves(tokens["slots"])]


def crossed(operation: Callable[[Tensor, Tensor], Tensor], tokens: Tokens, rows: Tensor) -> Tensor:
    """[n, L, L]: `operation` on the `rows` [U, 1] of a first text's token and a second one's."""
    a, b = halves(placed(tokens, rows))
    return operation(a, ops.transpose(b, (0, 2, 1)))


def token_cosines(tokens: Tokens) -> Tensor:
    """[n, L, L]: of each token of the first text with each of the second. Padding gives 0."""
    a, b = placed_in_halves(tokens, tokens["directions"])
    return a @ ops.transpose(b, (0, 2, 1))


def same_tokens(tokens: Tokens) -> Tensor:
    """[n, L, L]: 1 where the two texts have one id, be it the padding's."""
    a, b = halves(tokens["ids"])
    return ops.cast(
        ops.equal(ops.expand_dims(a, 2), ops.expand_dims(b, 1)), tokens["present"].dtype
    )


def best_in_other(table: Tensor) -> Tensor:
    """[n, L, L] to [N, L, 1]: each token's highest value against the other text."""
    return ops.expand_dims(ops.concatenate([ops.max(table, axis=2), ops.max(table, axis=1)]), 2)
