"""The tokenizer as TensorFlow operations, for the SavedModel."""

from collections.abc import Callable

import tensorflow as tf
import tensorflow_text

from keras_mpcnn.errors import InputError
from keras_mpcnn.text.alphabet import MAX_FOLD, MAX_RAW_WORD, UNKNOWN
from keras_mpcnn.text.tokenizer import (
    CODE_BITS,
    CONTINUES,
    JUDGED_CHARACTERS,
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
        self._max_word, self._ignored = tokenizer.alphabet.max_word, tokenizer.alphabet.ignored
        self._folds = _character_table(packed_characters(tokenizer.alphabet), ord(UNKNOWN))
        self._foreignness = None
        if tokenizer.foreign_letters is not None:
            self._foreignness = _character_table(tokenizer.foreignness, -1)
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
            self._pieces, CONTINUES, max_bytes_per_word=4 * self._max_word, unknown_token=_UNCOVERED
        )
        pieces = matcher.tokenize(tf.strings.unicode_encode(tf.cast(codes, tf.int32), "UTF-8"))
        weights = tf.constant(KEY_WEIGHTS[: self._max_word], tf.int64)
        keys = tf.reduce_sum(codes.to_tensor(shape=(None, self._max_word)) * weights, axis=1)
        hashed = tf.gather(self._first_unknown + keys % self._unknown_rows, pieces.value_rowids())
        failed = pieces.values == _MISS
        if self._foreignness is not None:
            is_foreign = tf.gather(self._is_foreign(texts), words.value_rowids())
            failed = tf.gather(self._bert_fails(codes, pieces) & ~is_foreign, pieces.value_rowids())
        is_kept = ~failed | (tf.ragged.range(pieces.row_lengths()).values == 0)
        pieces = pieces.with_values(tf.where(failed, hashed, pieces.values))
        pieces = tf.ragged.boolean_mask(pieces, pieces.with_values(is_kept))
        ids = words.with_values(pieces).merge_dims(1, 2)[:, : self._max_tokens]
        # One column of padding, or a batch of empty texts would have none at all.
        return tf.pad(tf.cast(ids.to_tensor(), tf.int32), [(0, 0), (0, 1)])

    def _split(self, texts: tf.Tensor) -> tf.RaggedTensor:
        # regex_split would stop at a NUL, so another control character stands in for it.
        texts = tf.strings.regex_replace(texts, r"\x00", "\x01")
        parts = tensorflow_text.regex_split(texts, self._pattern, self._pattern)
        is_word = tf.strings.regex_full_match(parts.flat_values, self._pattern)
        return tf.ragged.boolean_mask(parts, parts.with_flat_values(is_word))

    def _bert_fails(self, codes: tf.RaggedTensor, pieces: tf.RaggedTensor) -> tf.Tensor:
        """For each word, whether it is too long, or has a hashed character among others."""
        lengths = codes.row_lengths()
        has_unknown = tf.reduce_max(pieces, axis=1) >= self._first_unknown
        return (lengths == self._max_word) | (has_unknown & (lengths > 1))

    def _is_foreign(self, texts: tf.Tensor) -> tf.Tensor:
        assert self._foreignness is not None
        characters = tf.strings.unicode_decode(texts, "UTF-8")[:, :JUDGED_CHARACTERS]
        values = self._foreignness.lookup(tf.cast(characters.values, tf.int64))
        return tf.reduce_sum(characters.with_values(values), axis=1) > 0

    def _fold(self, words: tf.Tensor) -> tf.RaggedTensor:
        if self._ignored:
            words = tf.strings.substr(words, 0, MAX_RAW_WORD, unit="UTF8_CHAR")
            words = tf.strings.regex_replace(words, f"[{self._ignored}]", "")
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
        return tf.ragged.boolean_mask(codes, codes > 0)[:, : self._max_word]


def tokenizer_function(tokenizer: Tokenizer) -> Callable[[tf.Tensor], tf.Tensor]:
    """From strings [n] to ids [n, length], or from one string to its ids, in any graph."""
    if not tokenizer.runs_in_graphs:
        raise InputError(
            "This model's tokenizer runs in Python only, so it can't take a tensor.\n"
            "Tokenize a list of texts first, and make the dataset from the ids."
        )
    with tf.init_scope():  # its tables must outlive the graph that first asks for them
        in_tensorflow = TensorFlowTokenizer(tokenizer)

    @tf.function(autograph=False, input_signature=[tf.TensorSpec([None], tf.string)])
    def of_batch(texts: tf.Tensor) -> tf.Tensor:
        ids = in_tensorflow(texts)
        return ids[:, : tf.maximum(tf.shape(ids)[1] - 1, 1)]

    def tokenize(texts: tf.Tensor) -> tf.Tensor:
        ids = of_batch(tf.reshape(texts, [-1]))
        return ids[0] if texts.shape.rank == 0 else ids

    return tokenize


def _character_table(values: dict[str, int], default: int) -> tf.lookup.StaticHashTable:
    return _table(tf.constant([*map(ord, values)], tf.int64), [*values.values()], default)


def _table(keys: tf.Tensor, values: list[int], default: int) -> tf.lookup.StaticHashTable:
    entries = tf.lookup.KeyValueTensorInitializer(keys, tf.constant(values, tf.int64))
    return tf.lookup.StaticHashTable(entries, default)
