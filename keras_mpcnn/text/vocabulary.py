"""Choosing a model's tokens and their vectors, from the training texts and a source."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.data import download
from keras_mpcnn.errors import InputError
from keras_mpcnn.text.alphabet import Alphabet, current_alphabet
from keras_mpcnn.text.hub import GLOVE_NORM, read_hub_model
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer, split_words
from keras_mpcnn.text.vector_files import read_vector_file

GLOVE_URL = "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip"
RANDOM_DIMENSIONS = 300
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".zip", ".gz")


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: Tokenizer
    vectors: np.ndarray  # a row for each id


def build_vocabulary(source: str, texts: Iterable[str], config: Config) -> Vocabulary:
    """Every token of `texts` that the source has, then its commonest, up to `vocab_size`."""
    alphabet, data = current_alphabet(), config.data
    spellings = {
        word for text in set(texts) for word in split_words(text, alphabet, data.tokenizer)
    }
    words = set(map(alphabet.fold, spellings)) - {""}
    # Not the training's seed: a study prepares its vectors once, for all of its runs.
    random = np.random.default_rng(0)
    pieces, table = _read_source(source, alphabet, words, data.vocab_size, random)

    std = table.std() if data.unknown_std is None else data.unknown_std
    unknown = random.normal(0, std, (data.unknown_rows, table.shape[1]))
    vectors = np.vstack([np.zeros_like(table[:1]), table, unknown], dtype=np.float32)
    return Vocabulary(
        Tokenizer(alphabet, pieces, data.unknown_rows, config.model.max_tokens, data.tokenizer),
        rounded_to_half(vectors),
    )


def is_available(source: str) -> bool:
    """False for the bare name that a model records of a local file, when that file is not here."""
    return source in ("random", "glove") or "/" in source or Path(source).exists()


def _read_source(
    source: str, alphabet: Alphabet, words: set[str], size: int, random: np.random.Generator
) -> tuple[list[str], np.ndarray]:
    if source == "random":
        std = GLOVE_NORM / RANDOM_DIMENSIONS**0.5
        return sorted(words), random.normal(0, std, (max(len(words), 1), RANDOM_DIMENSIONS))
    # The zip's own checksum guards GloVe: it is verified as the file is read.
    path = download(GLOVE_URL, None, "glove.840B.300d.zip") if source == "glove" else Path(source)
    if path.is_file():
        return read_vector_file(path, alphabet, words, size - len(words))
    is_hub_name = _HUB_NAME.fullmatch(source) and not source.lower().endswith(_FILE_SUFFIXES)
    if not (is_hub_name or path.is_dir()):
        raise InputError(f"{source}: there is no such file or folder of vectors.\nCheck the path.")

    pieces, table = read_hub_model(source, alphabet)
    everything = Tokenizer(alphabet, pieces, unknown_rows=1, max_tokens=1)
    used = {piece_id - 1 for word in words for piece_id in everything.encode_word(word)}

    def is_needed(row: int) -> bool:
        # With every ASCII character at hand, any new English word can still be covered.
        character = pieces[row].removeprefix(CONTINUES)
        return row in used or (len(character) == 1 and character.isascii())

    needed = list(filter(is_needed, range(len(pieces))))
    others = sorted(set(range(len(pieces))).difference(needed))
    rows = sorted(needed + others[: max(size - len(needed), 0)])
    return [pieces[row] for row in rows], table[rows]


def rounded_to_half(vectors: np.ndarray) -> np.ndarray:
    """Values that float16 holds exactly, so that files store half as much and lose nothing."""
    if np.abs(vectors).max() > np.finfo(np.float16).max:
        return vectors
    return vectors.astype(np.float16).astype(np.float32)
