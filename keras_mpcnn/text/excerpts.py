"""The parts of two long texts that the network reads: windows, or all but their boilerplate.

Both follow sentences, since that is what most models are trained on.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from keras_mpcnn._utils.batching import batches_by_length
from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.id_arrays import (
    Array,
    Rows,
    along,
    either,
    equal,
    exceeds,
    first_place,
    less,
    zeros_like,
)
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer

_SENTENCE_ENDS = ".?!。？！؟।"
_ABBREVIATIONS = frozenset(["mr", "mrs", "ms", "dr", "st", "vs", "jr"])
_TOKENS_AT_A_TIME = 1 << 17


def sentence_marks(tokenizer: Tokenizer) -> np.ndarray:
    """[3, ids]: what a token adds if it is two before a place, just before it, or on it.

    A sentence starts where the three add up to 1 or more. So none does in "U.S.", "3.5" or "...".
    """

    def marks(piece: str) -> tuple[int, int, int]:
        text = piece.removeprefix(CONTINUES).casefold()
        is_end = bool(text) and text[0] in _SENTENCE_ENDS
        is_initial = len(piece) == 1 and piece.isascii() and piece.isalpha()
        is_short = is_initial or piece.casefold() in _ABBREVIATIONS
        return -2 * is_short - text.isdigit(), 2 * is_end, -2 * is_end - text.isdigit()

    return np.array([*map(marks, tokenizer.spellings())], np.float32).T.copy()


class Bounds(NamedTuple):
    """Up to K excerpts of each pair, the first of which is always used. Each is [n, K, 1]."""

    is_used: Array
    start_a: Array
    length_a: Array
    start_b: Array
    length_b: Array


@dataclass(frozen=True)
class Excerpts:
    """Pairs of excerpts, in the order of the pairs that they are from."""

    a: EncodedTexts
    b: EncodedTexts
    owners: np.ndarray  # the row of each one's pair

    @classmethod
    def whole(cls, a: EncodedTexts, b: EncodedTexts) -> Self:
        return cls(a, b, np.arange(len(a)))

    def best(self, scores: np.ndarray) -> np.ndarray:
        """For each pair, the row of its first excerpt with the highest score."""
        order = np.lexsort((-scores, self.owners))
        return order[np.diff(self.owners, prepend=-1) > 0]

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.a.take(rows), self.b.take(rows), self.owners[rows])


@dataclass(frozen=True)
class Excerpter(ABC):
    """A rule for taking excerpts. Its `marks` are `sentence_marks`, as integers."""

    takes_several: ClassVar[bool]

    @property
    @abstractmethod
    def shortest(self) -> int:
        """A pair with no text above this many tokens is left as it is."""

    @abstractmethod
    def bounds(self, xp: Any, marks: Array, a: Rows, b: Rows) -> Bounds: ...

    @abstractmethod
    def widest(self, xp: Any, a: Rows, b: Rows) -> Array:
        """No excerpt of any texts of these widths is longer."""

    def is_short(self, lengths_a: np.ndarray, lengths_b: np.ndarray) -> np.ndarray:
        """Which pairs are sure to be left as they are."""
        return np.maximum(lengths_a, lengths_b) <= self.shortest

    def of_ids(
        self, xp: Any, marks: Array, ids_a: Array, ids_b: Array, fixed_shapes: bool = False
    ) -> tuple[Array, ...]:
        """The m excerpts' ids, twice [m, length], and [n, K] that lists each pair's rows there.

        With `fixed_shapes`, no shape depends on a value, so unused excerpts stay as empty ones.
        """
        texts = Rows(xp, ids_a), Rows(xp, ids_b)
        is_used, *bounds = self.bounds(xp, marks, *texts)
        flags, shape = xp.reshape(is_used, (-1,)), xp.shape(xp.squeeze(is_used, 2))
        used = None if fixed_shapes else xp.nonzero(flags)[0]

        def of_used(values: Array) -> Array:
            flat = xp.reshape(values * is_used, (-1,))
            return xp.reshape(flat if fixed_shapes else xp.take(flat, used, axis=0), (-1, 1, 1))

        start_a, length_a, start_b, length_b, rows = map(of_used, [*bounds, texts[0].numbers])
        if fixed_shapes:
            width, numbers = self.widest(xp, *texts), along(xp, 0, shape[0] * shape[1])
        else:
            width = xp.maximum(xp.max(xp.maximum(length_a, length_b)), 1)
            numbers = xp.cumsum(flags, axis=0) - 1  # an unused place repeats the one before it
        places = along(xp, 2, width)
        return (
            xp.squeeze(texts[0].part(places, start_a, length_a, rows), 1),
            xp.squeeze(texts[1].part(places, start_b, length_b, rows), 1),
            xp.reshape(numbers, shape),
        )

    def of_texts(self, marks: np.ndarray, a: EncodedTexts, b: EncodedTexts) -> Excerpts:
        """The same excerpts, which share their ids with the texts."""
        short = np.flatnonzero(is_short := self.is_short(a.lengths, b.lengths))
        parts = [np.array([short, 0 * short, a.lengths[short], 0 * short, b.lengths[short]])]
        long, marks = np.flatnonzero(~is_short), marks.astype(np.int32)
        for batch in batches_by_length(np.maximum(a.lengths, b.lengths)[long], _TOKENS_AT_A_TIME):
            rows = long[batch]
            is_used, *bounds = self.bounds(np, marks, *(Rows(np, t.padded(rows)) for t in (a, b)))
            columns = np.broadcast_arrays(rows[:, None, None], *bounds)
            parts.append(np.array([column[is_used > 0] for column in columns]))
        table = np.hstack(parts)
        owners, start_a, length_a, start_b, length_b = table[:, table[0].argsort(kind="stable")]
        return Excerpts(
            replace(a, starts=a.starts[owners] + start_a, lengths=length_a),
            replace(b, starts=b.starts[owners] + start_b, lengths=length_b),
            owners,
        )


@dataclass(frozen=True)
class Windows(Excerpter):
    """A candidate is read in windows if it has more than `size` tokens with its query.

    A window is a sentence, with any after it that it takes to fill a tenth of `size`. A sentence
    too long for half of `size` is covered by windows that overlap. A query above that half is a
    document, so its candidate is read whole, up to `max_tokens`.
    """

    takes_several = True

    size: int
    max_tokens: int

    @property
    def shortest(self) -> int:
        return self.size // 2

    def is_short(self, lengths_a: np.ndarray, lengths_b: np.ndarray) -> np.ndarray:
        return lengths_a + lengths_b <= self.size

    def widest(self, xp: Any, a: Rows, b: Rows) -> Array:
        may_be_documents = exceeds(xp, a.width, self.size // 2)
        limit = self.size + may_be_documents * max(self.max_tokens - self.size, 0)
        return xp.minimum(xp.maximum(a.width, b.width), limit)

    def bounds(self, xp: Any, marks: Array, a: Rows, b: Rows) -> Bounds:
        step, longest = self.size // 10, self.size // 2
        length_a, length_b, offsets = a.lengths(), b.lengths(), along(xp, 2, longest)
        is_start = Rows(xp, xp.squeeze(_starts(xp, marks, b, length_b), 1))

        def to_a_start(places: Array, direction: int) -> Array:
            return first_place(xp, is_start.at(places + offsets * direction), offsets, longest)

        # Every `step` tokens are a cell, in which at most one window starts.
        may_be_long = exceeds(xp, a.width + b.width, self.size)
        cells = along(xp, 1, 1 + may_be_long * ((b.width - 1) // step))
        ahead, behind = (to_a_start(cells * step, direction) for direction in (1, -1))
        has_start = less(xp, ahead, step)
        start = cells * step + ahead * has_start
        is_stride = less(xp, longest - step, ahead + behind) * equal(xp, cells % 3, 0)
        is_used = xp.maximum(has_start, is_stride) * less(xp, start, length_b)
        length = xp.minimum(step + to_a_start(start + step, 1), longest)

        is_document = less(xp, longest, length_a) * less(xp, length_b, self.max_tokens + 1)
        is_whole = xp.maximum(less(xp, length_a + length_b, self.size + 1), is_document)
        return Bounds(
            either(is_whole, equal(xp, cells, 0), is_used),
            zeros_like(xp, length_a),
            xp.minimum(length_a, either(is_whole, max(self.max_tokens, self.size), longest)),
            start,
            either(is_whole, length_b, xp.minimum(length, length_b - start)),
        )


@dataclass(frozen=True)
class Boilerplate(Excerpter):
    """Sentences that open or close both texts word for word are left out, if they are many.

    A greeting or a footer would otherwise make any two short requests look like copies.
    """

    takes_several = False

    size: int = 48  # the fewest tokens that are left out

    @property
    def shortest(self) -> int:
        return self.size

    def widest(self, xp: Any, a: Rows, b: Rows) -> Array:
        return xp.maximum(a.width, b.width)

    def bounds(self, xp: Any, marks: Array, a: Rows, b: Rows) -> Bounds:
        length_a, length_b, counts = a.lengths(), b.lengths(), along(xp, 2, a.width)
        starts_a, starts_b = (
            Rows(xp, xp.squeeze(_starts(xp, marks, texts, length), 1))
            for texts, length in ((a, length_a), (b, length_b))
        )

        def shared(same: Array, is_boundary: Array, most: Array) -> Array:
            """How many tokens the whole sentences before the first difference have."""
            fits = less(xp, counts, first_place(xp, 1 - same, counts, most) + 1)
            return xp.max(counts * is_boundary * fits, axis=2, keepdims=True)

        most = xp.minimum(length_a, length_b) - 1  # something is left of each
        same = equal(xp, a.at(counts), b.at(counts))
        opening = shared(same, starts_a.at(counts) * starts_b.at(counts), most)
        back_a, back_b = length_a - counts, length_b - counts
        same = equal(xp, a.at(back_a - 1), b.at(back_b - 1))
        ending = shared(same, starts_a.at(back_a) * starts_b.at(back_b), most - opening)

        is_long = less(xp, self.size - 1, opening + ending)
        start, left_out = opening * is_long, (opening + ending) * is_long
        is_used = zeros_like(xp, start) + 1
        return Bounds(is_used, start, length_a - left_out, start, length_b - left_out)


def excerpter_for(window: int, max_tokens: int) -> Excerpter:
    """The rule of a model that has `sentence_marks`, by its options."""
    return Windows(window, max_tokens) if window else Boilerplate()


def _starts(xp: Any, marks: Array, texts: Rows, lengths: Array) -> Array:
    """[n, 1, L + 1]: 1 where a sentence starts, and from the end of the text on."""
    places, by_place = along(xp, 2, texts.width + 1), Rows(xp, marks)
    first, *others = (by_place.at(texts.at(places + (row - 2)), row) for row in range(3))
    is_outside = xp.maximum(equal(xp, places, 0), less(xp, lengths - 1, places))
    return xp.maximum(less(xp, 0, sum(others, first)), is_outside)
