"""Choosing a model's tokens and their vectors, from the training texts and a source."""

import re
import string
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from keras_mpcnn.config import Config
from keras_mpcnn.data import download
from keras_mpcnn.errors import InputError, setting
from keras_mpcnn.text.alphabet import current_alphabet, known_scripts, script_of
from keras_mpcnn.text.hub import (
    HubModel,
    pooling_of,
    prefix_of,
    require_sentence_encoder,
    tokenizer_of,
)
from keras_mpcnn.text.hub_tokenizer import HubTokenizer, follow_bert
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer, split_words
from keras_mpcnn.text.transformer import Transformer, read_bert_config, read_bert_weights
from keras_mpcnn.text.vectors import (
    GLOVE_NORM,
    centre_and_factor,
    is_one_character,
    read_hub_vectors,
    read_vector_file,
)

GLOVE_URL = "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip"
RANDOM_DIMENSIONS = 300
_ASCII_PIECES = {
    mark + c for mark in ("", CONTINUES) for c in string.ascii_lowercase + string.digits
}
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?(@[\w.-]+)?")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".zip", ".gz")
_OFFLINE = (
    "Offline, the vectors can be a folder with tokenizer.json and model.safetensors, a file of "
    "vectors, or random."
)
_ONLY_BERT = (
    "The accurate model needs a hub model, or its folder, with BERT's architecture and safetensors "
    "weights. The default vectors are one."
)


@dataclass(frozen=True)
class Vocabulary:
    """What a model takes from its source of vectors."""

    tokenizer: Tokenizer
    vectors: np.ndarray  # a row for each id
    revisions: dict[str, str] = field(default_factory=dict)  # of a hub model, by its name
    transformer: Transformer | None = None
    transformer_weights: dict[str, np.ndarray] = field(default_factory=dict)


def build_vocabulary(source: str, texts: Iterable[str], config: Config) -> Vocabulary:
    """Every token of `texts` that the source has, then its commonest, up to `vocab_size`.

    A transformer keeps all of its tokens, or it would read other texts than it was trained on.
    """
    if config.model.context_layers:
        return _with_transformer(source, config)
    alphabet, kind = current_alphabet(), config.data.tokenizer
    spellings = {word for text in set(texts) for word in split_words(text, alphabet, kind)}
    words = set(map(alphabet.fold, spellings)) - {""}
    return _static_vocabulary(source, words, config)


def is_available(source: str) -> bool:
    """False for the bare name that a model records of a local file, when that file is not here."""
    return source in ("random", "glove") or bool({"/", "@"} & set(source)) or Path(source).exists()


def rounded_to_half(vectors: np.ndarray) -> np.ndarray:
    """Values that float16 holds exactly, so that files store half as much and lose nothing."""
    if np.abs(vectors).max() > np.finfo(np.float16).max:
        return vectors
    return vectors.astype(np.float16).astype(np.float32)


def _static_vocabulary(source: str, words: set[str], config: Config) -> Vocabulary:
    alphabet, data, revisions = current_alphabet(), config.data, {}
    # Not the training's seed: a study prepares its vectors once, for all of its runs.
    random = np.random.default_rng(0)
    # The zip's own checksum guards GloVe: it is verified as the file is read.
    path = download(GLOVE_URL, None, "glove.840B.300d.zip") if source == "glove" else Path(source)
    if source == "random":
        pieces, shape = sorted(words), (max(len(words), 1), RANDOM_DIMENSIONS)
        table = random.normal(0, GLOVE_NORM / RANDOM_DIMENSIONS**0.5, shape)
    elif path.is_file():
        pieces, table = read_vector_file(path, alphabet, words, data.vocab_size - len(words))
    else:
        hub = _hub_model(source, _OFFLINE)
        pieces, table = read_hub_vectors(hub, alphabet)
        rows = _rows_to_keep(pieces, words, data.vocab_size)
        pieces, table, revisions = [pieces[row] for row in rows], table[rows], hub.pin

    std = table.std() if data.unknown_std is None else data.unknown_std
    # To be spelled, a model number needs its characters, which a file of whole words lacks.
    added = sorted(_ASCII_PIECES.difference(pieces)) if config.model.spelling else []
    unknown = random.normal(0, std, (len(added) + data.unknown_rows, table.shape[1]))
    vectors = np.vstack([np.zeros_like(table[:1]), table, unknown], dtype=np.float32)
    rules = data.unknown_rows, config.model.max_tokens, data.tokenizer, config.model.spelling
    tokenizer = Tokenizer(alphabet, [*pieces, *added], *rules)
    return Vocabulary(tokenizer, rounded_to_half(vectors), revisions)


def _with_transformer(source: str, config: Config) -> Vocabulary:
    if source in ("random", "glove") or Path(source).is_file():
        raise InputError(f"{source}: these vectors come with no transformer.\n{_ONLY_BERT}")
    hub = _hub_model(source, _ONLY_BERT)
    require_sentence_encoder(hub)
    shape, pooling = read_bert_config(hub, config.model.context_layers), pooling_of(hub)
    tokenizer, hub_rows, (start, end) = _transformer_tokens(hub, config)
    table, weights = read_bert_weights(hub, shape["layers"], max(hub_rows) + 1)
    # The space after a prefix belongs to the next word, and alone could be a token.
    start_ids = [start, *tokenizer.encode(prefix_of(hub).rstrip())]
    transformer = Transformer(**shape, pooling=pooling, start_ids=start_ids, end_id=end)
    if tokenizer.max_tokens > (room := transformer.positions - transformer.added_tokens):
        raise InputError(
            f"{hub.name}: it reads at most {room} tokens of a text, not {tokenizer.max_tokens}.\n"
            f"Pass {setting('max_tokens', room)}, or less."
        )

    # One table serves both the filters and the transformer, whose input layer undoes the scaling.
    centre, factor = centre_and_factor(table[hub_rows[: len(tokenizer.pieces)]])
    vectors = np.vstack([np.zeros_like(centre), (table[hub_rows] - centre) * factor])
    weights["transformer_input/positions"] += centre
    weights["transformer_input/scale"] = np.array([1 / factor], np.float32)
    return Vocabulary(tokenizer, vectors, hub.pin, transformer, weights)


def _transformer_tokens(
    hub: HubModel, config: Config
) -> tuple[Tokenizer, list[int], tuple[int, int]]:
    """The tokenizer, the hub's row for each of its ids from 1, and its start and end ids.

    Our tokenizer, which runs inside an ONNX file, is used where it can follow the model's own.
    """
    (definition, engine), limit = tokenizer_of(hub), config.model.max_tokens
    if len(frame := engine.encode("").ids) != 2:
        raise hub.refusal("its tokenizer doesn't put a start and an end token around a text")
    if ours := follow_bert(definition, config.data.unknown_rows, limit, config.model.spelling):
        tokenizer, rows = ours
    else:
        tokenizer = HubTokenizer.of(definition, current_alphabet(), limit)
        rows = list(range(len(tokenizer.pieces)))
    return tokenizer, rows, (rows.index(frame[0]) + 1, rows.index(frame[1]) + 1)


def _hub_model(source: str, way_out: str) -> HubModel:
    is_hub_name = _HUB_NAME.fullmatch(source) and not source.lower().endswith(_FILE_SUFFIXES)
    if not (is_hub_name or Path(source).is_dir()):
        raise InputError(f"{source}: there is no such file or folder of vectors.\nCheck the path.")
    return HubModel(source, way_out)


def _rows_to_keep(pieces: list[str], words: set[str], size: int) -> list[int]:
    """The pieces that the training words need, and then the first others, up to `size`."""
    everything = Tokenizer(current_alphabet(), pieces, unknown_rows=1, max_tokens=1)
    used = {piece_id - 1 for word in words for piece_id in everything.encode_word(word)}
    other_scripts = known_scripts(pieces) - {"LATIN"}

    def is_needed(row: int) -> bool:
        # With every letter at hand, any new word can still be covered. Han has too many.
        last = pieces[row][-1]
        is_letter = unicodedata.category(last)[0] in "LM" and script_of(last) != "CJK"
        is_wanted = last.isascii() or (is_letter and bool(other_scripts))
        return row in used or (is_wanted and is_one_character(pieces[row]))

    needed = list(filter(is_needed, range(len(pieces))))
    others = sorted(set(range(len(pieces))).difference(needed))
    # Among the commonest pieces of all languages, few are of any one script but Latin.
    own_scripts = other_scripts & known_scripts(list(words))
    others.sort(key=lambda row: script_of(pieces[row][-1]) not in own_scripts)
    return sorted(needed + others[: max(size - len(needed), 0)])
