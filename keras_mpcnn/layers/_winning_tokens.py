"""Max and min pooling of holistic filters, for training on a CPU.

One compiled pass adds up each window's projections, masks them and keeps the best, with the tokens
that it covers. The gradient then goes to those tokens alone. Left to automatic differentiation,
the same takes a dozen passes over the responses to all windows.
"""

from keras import ops

from keras_mpcnn.layers._backend import fused, gather, sum_of_items
from keras_mpcnn.layers._pairs import LARGE
from keras_mpcnn.layers._types import Tensor

# Windows to a compiled call. A fixed number, so that one compilation serves texts of any length.
_SPAN = 4

# A bank's best responses [N, F] and, for each place of the winning windows, the slots there.
_Leaders = tuple[Tensor, list[Tensor]]


def highest_responses(
    projections: list[list[Tensor]], slots: list[list[Tensor]], counts: list[Tensor]
) -> list[Tensor]:
    """Each bank's highest response [N, F] among each text's first `counts` [N, 1] windows.

    For each place of its window, a bank has the tokens' `projections` [U, F] and `slots` [N, T].
    """
    texts, windows = ops.shape(slots[0][0])
    filters, dtype = projections[0][0].shape[1], projections[0][0].dtype
    frozen = [[*map(ops.stop_gradient, bank)] for bank in projections]
    paddings = [(0, -windows % _SPAN), (0, 0)]
    by_window = [[ops.pad(ops.transpose(place), paddings) for place in bank] for bank in slots]

    def next_span(start: Tensor, leaders: list[_Leaders]) -> tuple[Tensor, list[_Leaders]]:
        span = start + ops.arange(_SPAN, dtype="int32")
        seen = [[gather(place, span) for place in bank] for bank in by_window]
        terms = [[*map(gather, *bank)] for bank in zip(frozen, seen, strict=True)]
        return start + _SPAN, _compete(start, counts, terms, seen, leaders)

    lowest, nowhere = (
        ops.full((texts, filters), -LARGE, dtype),
        ops.zeros((texts, filters), "int32"),
    )
    last = ops.max(ops.stack(counts))
    _, leaders = ops.while_loop(
        lambda start, _: start < last,
        next_span,
        (ops.zeros((), "int32"), [(lowest, [nowhere] * len(bank)) for bank in slots]),
    )
    return [
        sum_of_items(bank, rows, known=best)
        for bank, (best, rows) in zip(projections, leaders, strict=True)
    ]


@fused
def _compete(
    start: Tensor,
    counts: list[Tensor],
    terms: list[list[Tensor]],
    seen: list[list[Tensor]],
    leaders: list[_Leaders],
) -> list[_Leaders]:
    results = []
    for count, addends, slots, (best, rows) in zip(counts, terms, seen, leaders, strict=True):
        for window in range(_SPAN):
            response = sum(addend[window] for addend in addends)
            wins = (response > best) & (start + window < count)
            best = ops.where(wins, response, best)
            rows = [
                ops.where(wins, place[window, :, None], row)
                for place, row in zip(slots, rows, strict=True)
            ]
        results.append((best, rows))
    return results
