"""What the models know about a token, besides its vector."""

import numpy as np

from keras_mpcnn.text.encoded import EncodedTexts
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer

STOP_WORDS = frozenset(
    """
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his
    himself she her hers herself it its itself they them their theirs themselves this that these
    those who whom whose which what when where why how a an the some any each all both few more
    most other such own same no not nor am is are was were be been being have has had having do
    does did doing can could will would shall should may might must and but or if because as so
    than then while until of at by for with about against between into through during before
    after above below to from up down in out on off over under again once here there only too
    very just now s t d ll m re ve 's n't 'd 'll 'm 're 've
    """.split()  # noqa: SIM905
)


def count_documents(a: EncodedTexts, b: EncodedTexts, size: int) -> np.ndarray:
    """Each id's document frequency: the number of pairs in which it occurs."""
    return np.bincount((a.counts(size) + b.counts(size)).indices, minlength=size)


def token_traits(
    tokenizer: Tokenizer, document_counts: np.ndarray, pairs: int
) -> dict[str, np.ndarray]:
    """The per-id tables of `layers.TokenEmbedding`. An unseen token counts as seen once."""
    counts, pairs = np.maximum(document_counts, 1), max(pairs, 2)
    pieces = ["", *tokenizer.pieces, *[""] * tokenizer.unknown_rows]
    traits = {
        "rarity": np.log1p(pairs / counts) / np.log(pairs),
        "idf": np.log(pairs / counts),
        "inverse_count": 1 / counts,
        "is_digit": [piece.removeprefix(CONTINUES).isdigit() for piece in pieces],
        "is_stop_word": [piece in STOP_WORDS for piece in pieces],
    }
    return {name: np.array(values, np.float32) for name, values in traits.items()}
