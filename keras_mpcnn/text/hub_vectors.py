"""A hub model's word pieces and input embeddings, as word vectors for our own tokenizer."""

import unicodedata
from typing import Any

import numpy as np

from keras_mpcnn.errors import InputError
from keras_mpcnn.text.alphabet import MAX_WORD, Alphabet
from keras_mpcnn.text.hub import HubModel
from keras_mpcnn.text.scripts import known_scripts
from keras_mpcnn.text.tokenizer import CONTINUES

GLOVE_NORM = 6.5
WORD_START = "▁"  # SentencePiece marks the pieces that start a word, WordPiece the others
_TABLE_NAMES = ("word_embeddings.weight", "embed_tokens.weight", "shared.weight", "embeddings")


def read_hub_vectors(hub: HubModel, alphabet: Alphabet) -> tuple[list[str], np.ndarray]:
    """Folded pieces, commonest first, and their vectors, centred and scaled like GloVe's."""
    rows = _folded_pieces(hub, alphabet)
    tables = hub.tensors(lambda name: name.endswith(_TABLE_NAMES)).values()
    table = next((table for table in tables if len(table) > max(rows.values())), None)
    if table is None:
        raise InputError(
            f"{hub.name}: it has no embedding table that fits its tokenizer.\n"
            "Choose a text encoder, such as one of the BERT family."
        )
    table = table[list(rows.values())]
    centre, factor = centre_and_factor(table)
    return list(rows), (table - centre) * factor


def centre_and_factor(table: np.ndarray) -> tuple[np.ndarray, np.floating]:
    """`(table - centre) * factor` has a mean of zero, and rows as long as GloVe's."""
    centre = table.mean(axis=0)
    return centre, GLOVE_NORM / np.linalg.norm(table - centre, axis=1).mean()


def is_one_character(piece: str) -> bool:
    """Folding takes a Hangul syllable and some vowel signs apart, so they are put back first."""
    return len(unicodedata.normalize("NFC", piece.removeprefix(CONTINUES))) == 1


def _folded_pieces(hub: HubModel, alphabet: Alphabet) -> dict[str, int]:
    """Each piece that our tokenizer can produce, with its row in the hub model's table."""
    spellings = _spellings(hub, alphabet)
    # An English vocabulary has a few letters of other scripts, but can't read them in any case.
    is_multilingual = known_scripts(spellings) != {"LATIN"}
    rows: dict[str, int] = {}
    for row, spelling in enumerate(spellings):
        word = spelling.removeprefix(CONTINUES) or spelling
        # A vowel sign can't start a word, but can start a piece within one.
        before = "a" * (is_multilingual and word != spelling)
        fits = alphabet.is_one_word(word) or alphabet.is_one_word(before + word)
        if fits and 0 < len(folded := alphabet.fold(word)) < MAX_WORD:
            piece = spelling.removesuffix(word) + folded
            if piece not in rows or piece == spelling:
                rows[piece] = row
    if is_multilingual:
        # SentencePiece starts a word with a bare "▁" if its first letter has no piece with one.
        for piece in list(filter(is_one_character, rows)):
            if alphabet.is_one_word(letter := piece.removeprefix(CONTINUES)):
                rows.setdefault(letter, rows[piece])
    return rows


def _spellings(hub: HubModel, alphabet: Alphabet) -> list[str]:
    try:
        model: dict[str, Any] = hub.json("tokenizer.json")["model"]
        vocabulary = model["vocab"]
    except (KeyError, TypeError) as error:
        raise hub.refusal("its tokenizer.json has no vocabulary") from error
    if model.get("type") == "BPE" or "merges" in model:  # older files don't name their type
        raise InputError(
            f"{hub.name}: this model's tokens are byte pairs, which our tokenizer can't match.\n"
            "Choose a model with WordPiece or SentencePiece tokens, such as one of the BERT family."
        )
    if isinstance(vocabulary, list):
        return [_as_word_piece(piece, alphabet) for piece, _ in vocabulary]
    return sorted(vocabulary, key=vocabulary.get)


def _as_word_piece(piece: str, alphabet: Alphabet) -> str:
    # Punctuation and Han characters are words of their own here, wherever they stand.
    if piece.startswith(WORD_START) or not alphabet.is_one_word("a" + piece):
        return piece.removeprefix(WORD_START)
    return CONTINUES + piece
