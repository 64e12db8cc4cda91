"""Reading word vectors: GloVe, word2vec and fastText files, or a hub model's embeddings."""

import gzip
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator, Set
from contextlib import ExitStack
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.text.alphabet import MAX_WORD, Alphabet, known_scripts
from keras_mpcnn.text.hub import HubModel
from keras_mpcnn.text.tokenizer import CONTINUES, WORD_START

MAX_LINE = 1_000_000
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"
_HEADER = re.compile(rb"(\d+) (\d+)\s*")
_NUMBERS = re.compile(rb"[-+.\deE \t\r]*")

# A word, and a way to get its vector: parsing numbers is most of the work, and few rows are kept.
Entry = tuple[bytes, Callable[[], np.ndarray]]

GLOVE_NORM = 6.5
_TABLE_NAMES = ("word_embeddings.weight", "embed_tokens.weight", "shared.weight", "embeddings")


def read_vector_file(
    path: Path, alphabet: Alphabet, needed: Set[str], commonest: int
) -> tuple[list[str], np.ndarray]:
    """The `needed` words and the file's first `commonest` others, folded, with their vectors.

    Of the spellings that fold to one word, that word itself wins, and else the first.
    """
    vectors: dict[str, np.ndarray] = {}
    try:
        with ExitStack() as stack:
            entries = _entries(_open(path, stack), path)
            for raw, parse in progress(entries, desc=f"Reading {path.name}", unit=" words"):
                spelling = raw.decode(errors="replace")
                word = alphabet.fold(spelling)
                if word in vectors:
                    if word == spelling:
                        vectors[word] = parse()
                elif word in needed or (commonest > 0 and _is_usable(spelling, word)):
                    vectors[word] = parse()
                    commonest -= word not in needed
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: it could not be read ({error}).\nFetch it again.") from error
    if not vectors:
        raise InputError(
            f"{path}: it has no vector for any word of the data.\nChoose other vectors."
        )
    return list(vectors), np.stack(list(vectors.values()))


def _is_usable(spelling: str, word: str) -> bool:
    return " " not in spelling and 0 < len(word) < MAX_WORD and not word.startswith(CONTINUES)


def _open(path: Path, stack: ExitStack) -> io.BufferedReader:
    file: IO[bytes] | gzip.GzipFile
    if path.suffix.lower() == ".zip":
        archive = stack.enter_context(zipfile.ZipFile(path))
        names = [n for n in archive.namelist() if n.endswith((".txt", ".vec", ".bin"))]
        names = [n for n in names if not n.startswith("__MACOSX") and "readme" not in n.lower()]
        if len(names) != 1:
            raise InputError(
                f"{path}: it should hold one file of vectors, and holds {names or 'none'}.\n"
                f"Unzip it, and give {argument('vectors')} the file that you want."
            )
        file = archive.open(names[0])
    else:
        file = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    return stack.enter_context(io.BufferedReader(cast(io.RawIOBase, file), 2**20))


def _entries(file: io.BufferedReader, path: Path) -> Iterator[Entry]:
    first = file.readline(MAX_LINE).removeprefix(b"\xef\xbb\xbf")
    if first.startswith(_FASTTEXT_MODEL):
        raise InputError(f"{path}: this is a whole fastText model.\nUse its .vec file.")
    lines = iter(partial(file.readline, MAX_LINE), b"")
    header = _HEADER.fullmatch(first)
    if not header:
        return _text_entries(
            enumerate(chain([first], lines), 1), path, first.count(b" ", 0, len(first.rstrip()))
        )
    words, dimensions = map(int, header.groups())
    values = file.peek().partition(b" ")[2][: 4 * dimensions].partition(b"\n")[0]
    if len(values) >= 2 * dimensions - 1 and _NUMBERS.fullmatch(values):
        return _text_entries(enumerate(lines, 2), path, dimensions, words)
    return _binary_entries(file, path, dimensions, words)


def _text_entries(
    lines: Iterator[tuple[int, bytes]], path: Path, dimensions: int, promised: int = 0
) -> Iterator[Entry]:
    def fault(number: int, cause: str) -> InputError:
        return InputError(
            f"{path}, line {number}: {cause}.\nEach line needs a word and its numbers, with "
            "spaces between. If the file was cut off or damaged, fetch it again."
        )

    def parse(number: int, values: bytes) -> np.ndarray:
        try:
            vector = np.array(values.split(b" "), np.float32)
        except ValueError:
            raise fault(number, "a value is not a number") from None
        if not np.isfinite(vector).all():
            raise fault(number, "a value is not finite")
        return vector

    number = found = 0
    for number, line in lines:
        line = line.rstrip()
        if not line:
            continue
        spaces = line.count(b" ")
        if spaces < dimensions or not dimensions:
            raise fault(number, f"it has {spaces} numbers, not {dimensions or 'one or more'}")
        # Some GloVe words hold spaces, so the numbers are counted from the right.
        *parts, values = line.split(b" ", spaces - dimensions + 1)
        if len(parts) > 1 and all(re.fullmatch(rb"-?\d*\.\d+(e.\d+)?", p) for p in parts[1:]):
            raise fault(number, f"it has {spaces} numbers, not {dimensions}")
        found += 1
        yield b" ".join(parts), partial(parse, number, values)
    if found < promised:
        raise fault(number, f"the file ends after {found:,} of its {promised:,} words")


def _binary_entries(
    file: io.BufferedReader, path: Path, dimensions: int, words: int
) -> Iterator[Entry]:
    def parse(number: int, values: bytes) -> np.ndarray:
        vector = np.frombuffer(values, "<f4")
        if not np.isfinite(vector).all():
            raise InputError(
                f"{path}, word {number}: a value is not finite.\nFetch the file again."
            )
        return vector

    for number in range(1, words + 1):
        word = bytearray()
        for length in count():
            byte = file.read(1)
            if byte in (b" ", b"") or length > MAX_LINE:
                break
            word += byte
        values = file.read(min(4 * dimensions, MAX_LINE))
        if len(values) < 4 * dimensions:
            raise InputError(
                f"{path}, word {number}: the file ends here, short of its {words:,} words.\n"
                "It was cut off: fetch it again."
            )
        yield bytes(word).lstrip(b"\n"), partial(parse, number, values)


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
