from collections.abc import Sequence
from typing import Any, NamedTuple

from keras import KerasTensor, ops

from keras_mpcnn.layers._backend import gather
from keras_mpcnn.layers._pairs import halves, placed
from keras_mpcnn.layers._token_layer import TokenLayer
from keras_mpcnn.layers._types import Shape, Tensor, Tokens, serializable
from keras_mpcnn.text.alphabet import current_alphabet
from keras_mpcnn.text.spelling import COLUMNS, JOINED, KEYS, Traits, spelling_table

# A piece's own key counts for so little that it decides only in a word too short to have a run.
OWN_KEY_WEIGHT = 2.0**-16
NO_WEIGHT = 1e-12  # that of a word with no letters, so that nothing is divided by zero


class Totals(NamedTuple):
    """The columns of the layer's `totals`: sums over a text."""

    letters: Tensor
    missed_letters: Tensor  # each word's letters, times the share of it that the other text lacks
    unknown_letters: Tensor
    strangeness: Tensor
    digits: Tensor
    codes: Tensor  # words with a digit
    missed_codes: Tensor  # above 0 if the other text lacks any part of a code


@serializable
class Spelling(TokenLayer):
    """The spelling perspective: how much of each word the other text spells out too.

    Word pieces hide that `NV-32L400` and `nv32l400` are one thing, and `nv32l400` and `nv32l500`
    two. This layer gives each word `g`, the share of its runs of 3 characters that occur in the
    other text, with case, spaces and punctuation dropped. A shorter word must be a piece of the
    other text. A hyphen joins two words, and so do the characters of a script without spaces.

    It needs only ids, since its weight `table` holds each token's spelling. Fill that with `adapt`.
    Runs are hashed, so a missing one is taken for present about 1 time in 100 against a sentence.

    Args:
        vocabulary_size: The number of token ids, counting the 0 that pads.
        skipped: How many tokens at the start of each text to ignore, such as a prompt.

    Call arguments:
        tokens: The output of `TokenEmbedding`, for `2 * pairs` texts.

    Returns:
        A dict. `channels`, of shape `(2 * pairs, length, 5)`, are for a convolution. With `w` a
        token's rarity, and `d` 1 if its word has a digit, they are `2g - 1`, `(1 - g)w`, `gwd`,
        `(1 - g)wd` and `d`. `missed` is `1 - g`, and `in_code` is `d`, each `(2 * pairs, length,
        1)`. All are zero on padding and punctuation. `totals`, `(2 * pairs, 7)`, are sums over
        each text.

    Example:
        >>> ids = np.array([[1, 2, 0], [3, 4, 5]])  # one pair: "nv32l400", then "nv 32l400 tv"
        >>> spelling = layers.Spelling(vocabulary_size=6)
        >>> spelling.adapt(["", "nv32", "##l400", "nv", "32l400", "tv"])
        >>> missed = spelling(layers.TokenEmbedding(6, dimensions=8)(ids))["missed"]
        >>> keras.ops.convert_to_numpy(missed)[0, :, 0].round(2).tolist()
        [0.0, 0.0, 0.0]
    """

    def __init__(self, vocabulary_size: int, skipped: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.skipped = skipped

    def build(self, tokens_shape: Any = None) -> None:
        shape = (self.vocabulary_size, COLUMNS)
        # Half precision can't hold the keys.
        self.table = self.add_weight(shape, "zeros", trainable=False, autocast=False, name="table")

    def adapt(self, pieces: Sequence[str]) -> None:
        """Take each id's piece, from id 0 on. One that continues a word starts with `##`."""
        if not self.built:
            self.build()
        self.table.assign(spelling_table(["", *pieces[1:]], current_alphabet()))

    def call(self, tokens: Tokens) -> dict[str, Tensor]:
        ids = tokens["ids"]
        if self.skipped:
            ids = ops.pad(ids[:, self.skipped :], [(0, 0), (self.skipped, 0)])
        rows = gather(ops.convert_to_tensor(self.table), ids)
        ends = [*range(1, len(Traits._fields) + 2)]
        *columns, own_key, inner_keys = ops.split(rows, ends, axis=2)
        piece = Traits(*columns)
        has_letters = _is_set(piece.letters)
        is_joined = ops.clip(piece.joins_back + _shifted(piece.joins_on) - JOINED + 1, 0, 1)
        starts = has_letters * (1 - is_joined)

        crossing_keys, crossing_weights = _crossing_runs(piece, is_joined)
        keys = ops.concatenate([own_key, inner_keys, crossing_keys], axis=2)
        weights = [has_letters * OWN_KEY_WEIGHT, _is_set(inner_keys), crossing_weights]
        weights = ops.concatenate(weights, axis=2)
        lacking = weights * (1 - _is_in_other(keys))

        word = ops.cumsum(starts, axis=1)
        same_word = ops.cast(ops.equal(word, ops.transpose(word, (0, 2, 1))), rows.dtype)
        sums = [ops.sum(part, axis=2, keepdims=True) for part in (lacking, weights)]
        lacks, runs, digits = ops.split(same_word @ ops.concatenate([*sums, piece.digits], 2), 3, 2)
        missed, in_code = has_letters * lacks / (runs + NO_WEIGHT), has_letters * _is_set(digits)

        rarity = ops.cast(placed(tokens, tokens["rarity"]), rows.dtype)
        rare_code = rarity * in_code
        channels = [has_letters - 2 * missed, missed * rarity, (1 - missed) * rare_code]
        totals = Totals(
            piece.letters,
            missed * piece.letters,
            piece.unknown,
            piece.strangeness,
            piece.digits,
            starts * in_code,
            missed * in_code,
        )
        outputs = {
            "channels": ops.concatenate([*channels, missed * rare_code, in_code], axis=2),
            "missed": missed,
            "in_code": in_code,
            "totals": ops.sum(ops.concatenate([*totals], axis=2), axis=1),
        }
        return {name: ops.cast(values, self.compute_dtype) for name, values in outputs.items()}

    def compute_output_spec(self, tokens: dict[str, KerasTensor]) -> dict[str, KerasTensor]:
        texts, length = tokens["ids"].shape
        shapes: dict[str, Shape] = dict.fromkeys(("missed", "in_code"), (texts, length, 1))
        shapes |= {"channels": (texts, length, 5), "totals": (texts, len(Totals._fields))}
        return {name: KerasTensor(shape, self.compute_dtype) for name, shape in shapes.items()}

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "skipped")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _crossing_runs(piece: Any, is_joined: Tensor) -> tuple[Tensor, Tensor]:
    """The keys [N, L, 3] of the runs that end in each token but start before it.

    Also their weights: 1 for a run within one word, and 0 for one across a space.
    """
    follows_a_blank = 1 - _is_set(_shifted(piece.letters))

    def before(values: Tensor) -> Tensor:
        """The values of the token before, or of the one before that if it is punctuation."""
        nearest = _shifted(values)
        return nearest + follows_a_blank * (_shifted(nearest) - nearest)

    last_one = before(piece.last_one)
    runs = [
        (last_one, piece.first_two),
        (before(piece.last_two), piece.first_one),
        (before(last_one), before(piece.middle), piece.first_one),
    ]
    shares = [ops.concatenate(run, axis=2) for run in runs]
    keys = [ops.sum(s, 2, keepdims=True) * _is_set(ops.min(s, 2, keepdims=True)) for s in shares]
    within = [is_joined, is_joined, is_joined * _is_set(before(piece.joins_back))]
    keys = ops.concatenate(keys, axis=2)
    return keys, _is_set(keys) * ops.concatenate(within, axis=2)


def _is_in_other(keys: Tensor) -> Tensor:
    """[N, L, k]: 1 where the pair's other text has this key too."""
    texts = ops.shape(keys)[0]
    first_keys = ops.reshape(ops.arange(texts, dtype="int32") * KEYS, (-1, 1, 1))
    whole_keys = ops.cast(keys, "int32")
    places = ops.reshape(whole_keys + first_keys, (-1, 1))
    counts = ops.scatter(places, ops.reshape(_is_set(keys), (-1,)), (texts * KEYS,))
    return _is_set(gather(counts, whole_keys + ops.concatenate(halves(first_keys)[::-1])))


def _shifted(values: Tensor) -> Tensor:
    """Each token gets the values of the one before it."""
    return ops.pad(values, [(0, 0), (1, 0), (0, 0)])[:, :-1]


def _is_set(counts: Tensor) -> Tensor:
    return ops.clip(counts, 0, 1)
