"""A transformer's own tokenizer, for the models whose tokens ours can't reproduce."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Self

from keras_mpcnn.text.alphabet import Alphabet, encodable
from keras_mpcnn.text.hub_vectors import WORD_START
from keras_mpcnn.text.tokenizer import CONTINUES, Tokenizer

_CHARACTERS_PER_TOKEN = 100  # no more of a very long text is tokenized
_UNKNOWN_LETTER = "\u3400"  # stands for all that its one unknown token covers


@dataclass(frozen=True)
class HubTokenizer(Tokenizer):
    """Runs a tokenizer.json, in Python only. Our id is its id plus 1, so that 0 pads."""

    hub_definition: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, definition: dict[str, Any], alphabet: Alphabet, max_tokens: int) -> Self:
        engine = open_tokenizer(definition)
        spellings = (engine.id_to_token(row) or "" for row in range(engine.get_vocab_size()))
        pieces = [spelling.removeprefix(WORD_START) for spelling in spellings]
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

        def spelled(row: int) -> str:
            piece = self._engine.id_to_token(row) or ""
            if row in is_special:
                return _UNKNOWN_LETTER * self.is_unknown(row + 1) if is_special[row] else piece
            if marks_starts and not piece.startswith(WORD_START):
                return CONTINUES + piece
            return piece.removeprefix(WORD_START)

        return ["", *map(spelled, range(len(self.pieces)))]

    def to_json(self) -> dict[str, Any]:
        shared = {"tokenizer": self.kind, "max_tokens": self.max_tokens, **self.alphabet.to_json()}
        return shared | {"tokenizer.json": self.hub_definition}

    def definition(self) -> dict[str, Any]:
        return self.to_json()

    @cached_property
    def _engine(self) -> Any:
        return open_tokenizer(self.hub_definition)


def open_tokenizer(definition: dict[str, Any]) -> Any:
    import tokenizers

    return tokenizers.Tokenizer.from_str(json.dumps(definition))


def tokenizer_from_json(saved: dict[str, Any]) -> Tokenizer:
    """Either kind of tokenizer, from a model folder's vocabulary.json."""
    if saved["tokenizer"] == "hub":
        return HubTokenizer.of(
            saved["tokenizer.json"], Alphabet.from_json(saved), saved["max_tokens"]
        )
    return Tokenizer.from_json(saved)
