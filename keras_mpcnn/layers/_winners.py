"""Max and min pooling of depthwise filters, for training.

Only the winning window has a gradient. So the winners are found without recording anything, and
the filters are applied again to those windows alone. The responses to all windows, the largest
tensor of MP-CNN by far, are never stored.
"""

from keras import ops

from keras_mpcnn.layers._backend import fused, gather
from keras_mpcnn.layers._pairs import LARGE
from keras_mpcnn.layers._types import Tensor

# Windows to a compiled call. A fixed number, so that one compilation serves texts of any length.
_SPAN = 8


def winning_windows(
    sequence: Tensor, margin: int, counts: Tensor, kernel: Tensor, highest: bool
) -> list[Tensor]:
    """For each place of a window, [N, P, D]: what a filter sees where it responds most or least.

    `sequence` is [N, L, D], and `kernel` is [width, P, D]. The windows start `margin` places before
    the text, and the first `counts` [N, 1, 1] of them compete.
    """
    width, filters, dimensions = kernel.shape
    texts, length = ops.shape(sequence)[:2]
    # A multiple of the span here too, or `_seen_by` would be compiled for every length.
    spare = -(length + margin) % _SPAN + width - 1
    sequence = ops.pad(sequence, [(0, 0), (margin, spare), (0, 0)])
    frozen, signed = ops.stop_gradient(sequence), ops.stop_gradient(kernel if highest else -kernel)

    def next_span(start: Tensor, best: Tensor, winners: Tensor) -> tuple[Tensor, ...]:
        span = ops.slice(frozen, (0, start, 0), (texts, _SPAN + width - 1, dimensions))
        span = ops.reshape(span, (-1, _SPAN + width - 1, dimensions))
        return start + _SPAN, *_compete(span, start, counts, signed, best, winners)

    shape = (texts, filters, dimensions)
    _, _, winners = ops.while_loop(
        lambda start, *_: start < ops.max(counts),
        next_span,
        (ops.zeros((), "int32"), ops.full(shape, -LARGE, kernel.dtype), ops.zeros(shape, "int32")),
    )
    return _seen_by(winners, sequence, width)


@fused
def _compete(
    span: Tensor, start: Tensor, counts: Tensor, kernel: Tensor, best: Tensor, winners: Tensor
) -> tuple[Tensor, Tensor]:
    # Unrolled: the compiler makes one vectorised loop of this, and not of an argmax.
    rows = ops.unstack(kernel)
    for window in range(_SPAN):
        response = ops.cast(start + window >= counts, span.dtype) * (-2 * LARGE)
        for place, row in enumerate(rows):
            response += span[:, window + place, None] * row
        wins = response > best
        best, winners = ops.where(wins, response, best), ops.where(wins, start + window, winners)
    return best, winners


@fused
def _seen_by(winners: Tensor, sequence: Tensor, width: int) -> list[Tensor]:
    """For each place of the winning windows, the values there."""
    texts, length, dimensions = ops.shape(sequence)
    first_rows = ops.reshape(ops.arange(texts, dtype="int32") * length, (-1, 1, 1))
    starts = (first_rows + winners) * dimensions + ops.arange(dimensions, dtype="int32")
    flat = ops.reshape(sequence, (-1,))
    return [gather(flat, starts + place * dimensions) for place in range(width)]
