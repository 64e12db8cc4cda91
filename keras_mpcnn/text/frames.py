"""A transformer's special tokens around a text or a pair, such as BERT's [CLS] and [SEP].

What is too long for the transformer is cut into blocks, each with special tokens of its own. They
stand one after the other in a row, at every `positions` places, and each is read alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from keras_mpcnn.text.id_arrays import (
    Array,
    Rows,
    along,
    divided_up,
    either,
    equal,
    exceeds,
    first_place,
    less,
)


class Joined(NamedTuple):
    """Pairs as a cross-encoder reads them."""

    ids: Array  # [n, J]
    segments: Array  # [n, J], 1 from the second text on
    places: Array  # [2n, L]: where each token of the stacked texts is, among all n * J


@dataclass(frozen=True)
class Frame:
    positions: int
    start_ids: Sequence[int]  # the start token, then any prefix such as "query:"
    end_id: int
    middle_ids: Sequence[int] = ()  # between the two texts of a pair

    @property
    def room(self) -> int:
        """How many tokens of text fit in a block."""
        return self.positions - len(self.start_ids) - len(self.middle_ids) - 1

    def framed_length(self, length: int) -> int:
        return length + (self.positions - self.room) * max(divided_up(length, self.room), 1)

    def framed_width(self, width: int) -> int:
        """The width of `around_texts`: whole blocks, if there is more than one."""
        if width <= self.room:
            return self.framed_length(width)
        return divided_up(width, self.room) * self.positions

    def places(self, length: int) -> np.ndarray:
        """Where `around_texts` puts the tokens of a text."""
        blocks, places = np.divmod(np.arange(length), self.room)
        return blocks * self.positions + len(self.start_ids) + places

    def around_texts(self, xp: Any, ids: Array) -> Array:
        texts, room = Rows(xp, ids), self.room
        lengths, blocks = texts.lengths(), divided_up(texts.width, room)
        width = xp.minimum(texts.width, room) + (self.positions - room)
        skipped, places = along(xp, 1, blocks) * room, along(xp, 2, width)
        own, length = places - len(self.start_ids), xp.clip(lengths - skipped, 0, room)
        framed = texts.part(own, skipped, length) + _special(xp, places, self.start_ids)
        framed = framed + _special(xp, own - length, [self.end_id])
        is_used = less(xp, skipped, xp.maximum(lengths, 1))
        return xp.reshape(framed * is_used, (texts.count, -1))

    def around_pairs(
        self, xp: Any, ids: Array, symmetric: bool, fixed_shapes: bool = False
    ) -> Joined:
        """From stacked ids. With `symmetric`, the text that sorts first goes first.

        A pair that is too long has both texts cut into as many blocks, which are read side by side.
        With `fixed_shapes`, there is room for the longest texts that `ids` could hold.
        """
        a, b = xp.split(ids, 2)
        swapped = _sorts_later(xp, a, b) if symmetric else 0
        texts = [Rows(xp, either(swapped, *order)) for order in ((b, a), (a, b))]
        lengths, room = [own.lengths() for own in texts], self.room
        total = lengths[0] + lengths[1]

        def blocks_for(tokens: Array) -> Array:
            return 1 + exceeds(xp, tokens, room) * (tokens // (room - 2))  # shares are rounded up

        counts, longest = blocks_for(total), 2 * texts[0].width if fixed_shapes else xp.max(total)
        shares = [xp.maximum(divided_up(length, counts), 1) for length in lengths]
        blocks, width = blocks_for(longest), xp.minimum(longest, room) + (self.positions - room)

        def in_block(side: int, block: Array) -> Array:
            return xp.minimum(xp.maximum(lengths[side] - block * shares[side], 0), shares[side])

        def start(side: int, block: Array) -> Array:
            before = len(self.middle_ids) + in_block(0, block) if side else 0
            return len(self.start_ids) + before

        block, places = along(xp, 1, blocks), along(xp, 2, width)
        joined = _special(xp, places, self.start_ids)
        found, tokens = [], along(xp, 2, texts[0].width)
        for side, after in enumerate([self.middle_ids, [self.end_id]]):
            own, length = places - start(side, block), in_block(side, block)
            joined = joined + texts[side].part(own, block * shares[side], length)
            joined = joined + _special(xp, own - length, after)
            its_block = tokens // shares[side]
            place = (texts[side].numbers * blocks + its_block) * width + start(side, its_block)
            place = (place + tokens % shares[side]) * less(xp, tokens, lengths[side])
            found.append(xp.squeeze(place, 1))

        rows = texts[0].count, -1
        return Joined(
            xp.reshape(joined * less(xp, block, counts), rows),
            xp.reshape(less(xp, -1, own), rows),
            xp.concatenate([either(swapped, *order) for order in (found[::-1], found)]),
        )


def _special(xp: Any, places: Array, ids: Sequence[int]) -> Array:
    """These ids at the places from 0 on, and 0 at all others."""
    first, *others = (equal(xp, places, place) * token for place, token in enumerate(ids))
    return sum(others, first)


def _sorts_later(xp: Any, a: Array, b: Array) -> Array:
    """[n, 1]: whether `a` has the higher id at the first place where the two differ."""
    differences = Rows(xp, a - b)
    places = along(xp, 2, differences.width)
    first = first_place(xp, 1 - equal(xp, differences.at(places), 0), places, differences.width)
    return xp.reshape(less(xp, 0, differences.at(first)), (-1, 1))
