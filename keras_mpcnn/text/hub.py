"""The word pieces and input embeddings of a transformer. The transformer itself never runs."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from keras_mpcnn.errors import InputError
from keras_mpcnn.text.alphabet import MAX_WORD, Alphabet
from keras_mpcnn.text.tokenizer import CONTINUES

GLOVE_NORM = 6.5
_WAY_OUT = (
    "Offline, the vectors can be a folder with tokenizer.json and model.safetensors, a file of "
    "vectors, or random."
)
_WORD_START = "▁"  # SentencePiece marks the pieces that start a word, WordPiece the others


def read_hub_model(name: str, alphabet: Alphabet) -> tuple[list[str], np.ndarray]:
    """Folded pieces, commonest first, and their vectors, centred and scaled like GloVe's."""
    rows = _read_pieces(fetch(name, "tokenizer.json", _WAY_OUT), alphabet)
    table = _read_table(fetch(name, "model.safetensors", _WAY_OUT), max(rows.values()) + 1)
    table = table[list(rows.values())].astype(np.float32)
    table -= table.mean(axis=0)
    table *= GLOVE_NORM / np.linalg.norm(table, axis=1).mean()
    return list(rows), table


def fetch(name: str, filename: str, way_out: str) -> Path:
    """A file of a model's folder or, by way of the hub's cache, of a hub model."""
    if Path(name).is_dir():
        if not Path(name, filename).is_file():
            raise InputError(f"{name}: this folder has no {filename}.\n{way_out}")
        return Path(name, filename)

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, filename)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, filename))
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"{name}: there is no such file or folder, and {filename} of a hub model by that name "
            f"could not be downloaded ({cause})\nCheck the name and the connection. {way_out}"
        ) from error


def _read_pieces(path: Path, alphabet: Alphabet) -> dict[str, int]:
    try:
        definition = json.loads(path.read_bytes())
        kind, vocabulary = definition["model"].get("type"), definition["model"]["vocab"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: this is not a whole tokenizer.json.\nFetch it again.") from error
    if isinstance(vocabulary, list):
        spellings = [_as_word_piece(piece, alphabet) for piece, _ in vocabulary]
    elif kind != "BPE":
        spellings = sorted(vocabulary, key=vocabulary.get)
    else:
        raise InputError(
            f"{path}: this model's tokens are byte pairs, which our tokenizer can't match.\n"
            "Choose a model with WordPiece or SentencePiece tokens, such as one of the BERT family."
        )

    rows: dict[str, int] = {}
    for row, spelling in enumerate(spellings):
        word = spelling.removeprefix(CONTINUES) or spelling
        folded = alphabet.fold(word)
        if folded and len(folded) < MAX_WORD and alphabet.is_one_word(word):
            piece = spelling.removesuffix(word) + folded
            if piece not in rows or piece == spelling:
                rows[piece] = row
    return rows


def _as_word_piece(piece: str, alphabet: Alphabet) -> str:
    # Punctuation and Han characters are words of their own here, wherever they stand.
    if piece.startswith(_WORD_START) or not alphabet.is_one_word("a" + piece):
        return piece.removeprefix(_WORD_START)
    return CONTINUES + piece


def _read_table(path: Path, rows: int) -> np.ndarray:
    endings = ("word_embeddings.weight", "embed_tokens.weight", "shared.weight", "embeddings")
    try:
        with safe_open(path, "numpy") as weights:
            for name in weights.keys():  # noqa: SIM118 (not a dict)
                if name.endswith(endings) and weights.get_slice(name).get_shape()[0] >= rows:
                    return weights.get_tensor(name)
    except (SafetensorError, TypeError) as error:
        raise InputError(f"{path}: it could not be read ({error}).\nFetch it again.") from error
    raise InputError(
        f"{path}: it has no embedding table that fits its tokenizer.\n"
        "Choose a text encoder, such as one of the BERT family."
    )
