"""A transformer's tokenizer: as one of ours, which can run in an ONNX file, or else as it is."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import starmap
from typing import Any, Self

from keras_mpcnn.text.alphabet import (
    EMOJI,
    UNKNOWN,
    Alphabet,
    Runs,
    as_class,
    encodable,
    known_scripts,
    runs_of,
    script_of,
)
from keras_mpcnn.text.hub import open_tokenizer
from keras_mpcnn.text.tokenizer import CODE_BITS, CONTINUES, SPECIAL, WORD_START, Tokenizer

_CHARACTERS_PER_TOKEN = 100  # no more of a very long text is tokenized
_UNKNOWN_LETTER = "\u3400"  # stands for all that its one unknown token covers

_LONGEST_WORD = 100  # to BERT, a longer one is unknown
# Beyond these, all characters are unknown letters to BERT, but for the private ones that it drops.
_PROBED = (range(0xD800), range(0xE000, 0x30000), range(0xE0000, 0xE01F0))
_PRIVATE_PLANES = [[0xF0000, 0xFFFFD], [0x100000, 0x10FFFD]]


@dataclass(frozen=True)
class HubTokenizer(Tokenizer):
    """Runs a tokenizer.json, in Python only. Our id is its id plus 1, so that 0 pads."""

    hub_definition: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, definition: dict[str, Any], alphabet: Alphabet, max_tokens: int) -> Self:
        engine = open_tokenizer(definition)
        pieces = [piece.removeprefix(WORD_START) for piece in _pieces(definition, engine)]
        tokenizer = cls(alphabet, pieces, 0, max_tokens, "hub", hub_definition=definition)
        vars(tokenizer)["_engine"] = engine  # a large one takes a second to open
        return tokenizer

    def encode(self, text: str, limit: int | None = None) -> list[int]:
        return [token for token, _, _ in self.encode_with_spans(text, limit or self.max_tokens)]

    def encode_with_spans(self, text: str, limit: int) -> list[tuple[int, int, int]]:
        beginning = encodable(text[: limit * _CHARACTERS_PER_TOKEN])
        encoded = self._engine.encode(beginning, add_special_tokens=False)
        tokens = zip(encoded.ids[:limit], encoded.offsets, strict=False)
        return [(token + 1, start, end) for token, (start, end) in tokens]

    @cached_property
    def encode_word(self) -> Callable[[str], list[int]]:
        return lru_cache(2**17)(self.encode)

    def is_unknown(self, token: int) -> bool:
        model = self.hub_definition["model"]
        return token - 1 == model.get("unk_id") or self.pieces[token - 1] == model.get("unk_token")

    def spellings(self) -> list[str]:
        added = self.hub_definition.get("added_tokens") or ()
        is_special = {token["id"]: token["special"] for token in added}
        marks_starts = not self.hub_definition["model"].get("continuing_subword_prefix")

        def spelled(row: int, piece: str) -> str:
            if row in is_special:
                return _UNKNOWN_LETTER * self.is_unknown(row + 1) if is_special[row] else piece
            if marks_starts and not piece.startswith(WORD_START):
                return CONTINUES + piece
            return piece.removeprefix(WORD_START)

        return ["", *starmap(spelled, enumerate(_pieces(self.hub_definition, self._engine)))]

    def to_json(self) -> dict[str, Any]:
        shared = {"tokenizer": self.kind, "max_tokens": self.max_tokens, **self.alphabet.to_json()}
        return shared | {"tokenizer.json": self.hub_definition}

    def definition(self) -> dict[str, Any]:
        return self.to_json()

    @cached_property
    def _engine(self) -> Any:
        return open_tokenizer(self.hub_definition)


def _pieces(definition: dict[str, Any], engine: Any) -> list[str]:
    """Each token's text. RoBERTa's stand for bytes, and are decoded as SentencePiece has them."""
    tokens = [engine.id_to_token(row) or "" for row in range(engine.get_vocab_size())]
    if (definition.get("decoder") or {}).get("type") != "ByteLevel":
        return tokens
    return [engine.decoder.decode([token]).replace(" ", WORD_START) for token in tokens]


def tokenizer_from_json(saved: dict[str, Any]) -> Tokenizer:
    """Either kind of tokenizer, from a model folder's vocabulary.json."""
    if saved["tokenizer"] == "hub":
        return HubTokenizer.of(
            saved["tokenizer.json"], Alphabet.from_json(saved), saved["max_tokens"]
        )
    return Tokenizer.from_json(saved)


def follow_bert(
    definition: dict[str, Any], unknown_rows: int, max_tokens: int, spelling: bool
) -> tuple[Tokenizer, list[int]] | None:
    """Our form of a tokenizer.json, and the hub's row for each of its ids from 1.

    None if our tokenizer can't give the same tokens. With `spelling`, a text that is mostly in a
    script in which the vocabulary has no words keeps the characters of its unknown words.
    """
    added = definition.get("added_tokens") or []
    if not (_is_uncased_bert(definition) and all(map(_stands_alone, added))):
        return None
    # The longer match comes first, so engines that take the first and the longest agree.
    literals = sorted((token["content"] for token in added), key=len, reverse=True)
    alphabet = _bert_alphabet()
    in_any_case = {token["content"] for token in added if token["normalized"]}
    patterns = [f"(?i:{re.escape(t)})" if t in in_any_case else re.escape(t) for t in literals]
    whole = replace(alphabet, pattern="|".join([*patterns, alphabet.pattern]))

    engine = open_tokenizer(definition)
    vocabulary = engine.get_vocab(with_added_tokens=False)
    row_of = {alphabet.fold(literal): engine.token_to_id(literal) for literal in literals}
    if len(row_of) < len(literals):  # two differ only in case
        return None
    for piece, row in sorted(vocabulary.items(), key=lambda item: item[1]):
        word = piece.removeprefix(CONTINUES)
        if alphabet.is_one_word(word) and engine.normalizer.normalize_str(word).strip() == word:
            if UNKNOWN in alphabet.fold(word) or len(word) > _LONGEST_WORD:
                return None
            row_of[piece] = row
    frame = engine.encode("").ids
    # If no text can spell its start and end tokens, they still need ids.
    row_of |= {engine.id_to_token(row): row for row in frame if row not in row_of.values()}

    pieces = list(row_of)
    foreign = _foreign_letters(frozenset(known_scripts(pieces))) if spelling else []
    tokenizer = Tokenizer(
        whole, pieces, unknown_rows, max_tokens, hashes_characters=True, foreign_letters=foreign
    )
    unknown = engine.token_to_id(definition["model"]["unk_token"])
    return tokenizer, [*row_of.values(), *[unknown] * unknown_rows]


def _is_uncased_bert(definition: dict[str, Any]) -> bool:
    model, normalizer = definition["model"], definition.get("normalizer") or {}
    return (
        model.get("continuing_subword_prefix") == CONTINUES
        and model.get("max_input_chars_per_word") == _LONGEST_WORD
        and definition.get("pre_tokenizer") == {"type": "BertPreTokenizer"}
        and normalizer.get("type") == "BertNormalizer"
        and all(normalizer[step] for step in ("clean_text", "handle_chinese_chars", "lowercase"))
        and normalizer["strip_accents"] is not False
    )


def _stands_alone(token: dict[str, Any]) -> bool:
    """True of [MASK] and its like. Any other added token may be found inside a word."""
    return bool(SPECIAL.fullmatch(token["content"])) and not token["single_word"]


@cache
def _bert_alphabet() -> Alphabet:
    """Asks `tokenizers` about each character, since its Unicode tables are not Python's."""
    from tokenizers import normalizers, pre_tokenizers

    normalize = normalizers.BertNormalizer().normalize_str
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    kinds: dict[str, list[str]] = {"ignored": [], "space": [], "single": [], "letter": []}
    folds = {}
    for character in (chr(code) for block in _PROBED for code in block):
        normalized = normalize(character)
        if not (folded := normalized.strip(" ")):
            kinds["space" if normalized else "ignored"].append(character)
            continue
        is_letter = normalized == folded and len(split(f"a{folded}")) == 1
        kinds["letter" if is_letter else "single"].append(character)
        if all(map(_can_be_a_code, folded)):
            folds[character] = folded
    space, single = (as_class(runs_of(kinds[kind])) for kind in ("space", "single"))
    ignored = as_class(runs_of(kinds["ignored"]) + _PRIVATE_PLANES)
    return Alphabet(
        pattern=f"[^{space}{single}{ignored}][^{space}{single}]*|[{single}]",
        folds={character: folded for character, folded in folds.items() if folded != character},
        plain=runs_of(character for character, folded in folds.items() if folded == character),
        max_word=_LONGEST_WORD + 1,
        ignored=ignored,
    )


def _can_be_a_code(character: str) -> bool:
    is_assigned = unicodedata.category(character) != "Cn" or ord(character) in EMOJI
    return is_assigned and ord(character) < 2**CODE_BITS


@cache
def _foreign_letters(known: frozenset[str]) -> Runs:
    def is_foreign(character: str) -> bool:
        is_letter = unicodedata.category(character) in ("Ll", "Lu", "Lo", "Mc")
        return is_letter and script_of(character) not in known

    return runs_of(filter(is_foreign, sorted(_bert_alphabet().characters)))
