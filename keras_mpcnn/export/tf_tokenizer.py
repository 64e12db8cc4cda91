"""The tokenizer as TensorFlow operations, for the SavedModel."""

import tensorflow as tf
import tensorflow_text

from keras_mpcnn.text.alphabet import MAX_FOLD, MAX_RAW_WORD, MAX_WORD, UNKNOWN
from keras_mpcnn.text.tokenizer import (
    CODE_BITS,
    CONTINUES,
    KEY_WEIGHTS,
    Tokenizer,
    packed_characters,
)

_UNCOVERED = " "  # no word holds a space
_MISS = -1


class TensorFlowTokenizer(tf.Module):
    """From strings [n] to ids [n, length]."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        super().__init__()
        self._pattern, self._max_tokens = tokenizer.alphabet.pattern, tokenizer.max_tokens
        self._first_unknown, self._unknown_rows = tokenizer.first_unknown, tokenizer.unknown_rows
        folds = packed_characters(tokenizer.alphabet)
        self._folds = _table(
            tf.constant([*map(ord, folds)], tf.int64), [*folds.values()], ord(UNKNOWN)
        )
        pieces = tokenizer.piece_ids | {_UNCOVERED: _MISS}
        if tokenizer.hashes_characters:
            characters = sorted({UNKNOWN, *"".join(tokenizer.alphabet.characters.values())})
            marks = ("", CONTINUES)
            pieces = {mark + c: tokenizer.hashed(c) for c in characters for mark in marks} | pieces
        self._pieces = _table(tf.constant([*pieces]), [*pieces.values()], _MISS)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        words = self._split(texts)[:, : self._max_tokens]
        codes = self._fold(words.flat_values)
        matcher = tensorflow_text.WordpieceTokenizer(
            self._pieces, CONTINUES, max_bytes_per_word=4 * MAX_WORD, unknown_token=_UNCOVERED
        )
        pieces = matcher.tokenize(tf.strings.unicode_encode(tf.cast(codes, tf.int32), "UTF-8"))
        weights = tf.constant(KEY_WEIGHTS, tf.int64)
        keys = tf.reduce_sum(codes.to_tensor(shape=(None, MAX_WORD)) * weights, axis=1)
        hashed = tf.gather(self._first_unknown + keys % self._unknown_rows, pieces.value_rowids())
        pieces = pieces.with_values(tf.where(pieces.values == _MISS, hashed, pieces.values))
        ids = words.with_values(pieces).merge_dims(1, 2)[:, : self._max_tokens]
        # One column of padding, or a batch of empty texts would have none at all.
        return tf.pad(tf.cast(ids.to_tensor(), tf.int32), [(0, 0), (0, 1)])

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        texts = tf.strings.regex_replace(texts, r"\x00", " ")  # regex_split would stop there
        parts = tensorflow_text.regex_split(texts, self._pattern, self._pattern)
        is_word = tf.strings.regex_full_match(parts.flat_values, self._pattern)
        return tf.ragged.boolean_mask(parts, parts.with_flat_values(is_word))

    def _fold(self, words: tf.Tensor) -> tf.RaggedTensor:
        characters = tf.strings.unicode_decode(words, "UTF-8")[:, :MAX_RAW_WORD]
        shifts = tf.constant([1 << CODE_BITS * place for place in range(MAX_FOLD)], tf.int64)
        codes = (
            self._folds.lookup(tf.cast(characters.values, tf.int64))[:, None]
            // shifts
            % (1 << CODE_BITS)
        )
        codes = tf.RaggedTensor.from_row_splits(
            tf.reshape(codes, [-1]), characters.row_splits * MAX_FOLD
        )
        return tf.ragged.boolean_mask(codes, codes > 0)[:, :MAX_WORD]


def _table(keys: tf.Tensor, values: list[int], default: int) -> tf.lookup.StaticHashTable:
    entries = tf.lookup.KeyValueTensorInitializer(keys, tf.constant(values, tf.int64))
    return tf.lookup.StaticHashTable(entries, default)
