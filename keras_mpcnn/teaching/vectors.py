"""Blending the teacher's embedding of each word into that word's vector.

Mined pairs teach only the words that they hold. This reaches the rest of the vocabulary.
"""

import numpy as np

from keras_mpcnn.teaching.teacher import Embed
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer
from keras_mpcnn.text.vocabulary import rounded_to_half

_MAX_WORDS = 50_000  # the commonest


def blended_vectors(vectors: np.ndarray, tokenizer: Tokenizer, embed: Embed) -> np.ndarray:
    """Each word keeps its length, and turns halfway towards the teacher's embedding of it."""
    pieces = tokenizer.piece_ids.items()
    words = dict([(p, row) for p, row in pieces if not p.startswith(CONTINUES)][:_MAX_WORDS])
    rows = list(words.values())
    static, taught = vectors[rows], embed(list(words))
    taught = _unit(taught - taught.mean(axis=0))
    # The rotation that brings the teacher's space nearest to ours.
    left, _, right = np.linalg.svd(taught.T @ static, full_matrices=False)
    blended = vectors.copy()
    lengths = np.linalg.norm(static, axis=1)[:, None]
    blended[rows] = _unit(_unit(static) + taught @ left @ right) * lengths
    return rounded_to_half(blended)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
