"""Make the ids of texts: python token_ids.py MODEL.vocabulary.json TEXT..."""

import json
import re
import sys
from pathlib import Path


def characters_in(runs: list[list[int]]) -> set[str]:
    return {chr(code) for low, high in runs for code in range(low, high + 1)}


class Tokenizer:
    def __init__(self, path: str) -> None:
        self.rules = rules = json.loads(Path(path).read_bytes())
        if rules["tokenizer"] == "hub":  # the transformer's own: pip install "tokenizers<1"
            import tokenizers

            self.hub = tokenizers.Tokenizer.from_str(json.dumps(rules["tokenizer.json"]))
        elif rules["tokenizer"] == "standard":
            self.folds = {c: c for c in characters_in(rules["plain"])} | rules["folds"]
            self.foreign = characters_in(rules.get("foreign_letters", []))
            self.ids = {piece: place + 1 for place, piece in enumerate(rules["pieces"])}
        else:
            raise ValueError(f"{path} needs NLTK's tokenizer: use Matcher.tokenize.")

    def __call__(self, texts: list[str]) -> list[list[int]]:
        """One row for each text, padded with 0. Pass it as int32."""
        rows = [self.encode(text)[: self.rules["max_tokens"]] for text in texts]
        width = max(1, *map(len, rows))
        return [row + [0] * (width - len(row)) for row in rows]

    def encode(self, text: str) -> list[int]:
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # half an emoji
        if self.rules["tokenizer"] == "hub":
            # The model adds its own start and end tokens. Ids are 1 higher, since 0 pads.
            return [i + 1 for i in self.hub.encode(text, add_special_tokens=False).ids]
        words = map(self.fold, re.findall(self.rules["pattern"], text))
        # A transformer's own rule, except in a text that is mostly of scripts that it can't read.
        foreignness = sum(1 if c in self.foreign else -1 for c in text[:256] if c != " ")
        as_bert = "foreign_letters" in self.rules and foreignness <= 0
        return [i for word in words for i in self.cover(word, as_bert)]

    def fold(self, word: str) -> str:
        word = word[: self.rules["max_raw_word"]]
        if ignored := self.rules.get("ignored"):
            word = re.sub(f"[{ignored}]", "", word)
        return "".join(self.folds.get(c, "\ufffd") for c in word)[: self.rules["max_word"]]

    def cover(self, word: str, as_bert: bool) -> list[int]:
        """The longest pieces first. What they can't cover hashes into the last ids."""
        if as_bert and len(word) == self.rules["max_word"]:
            return [self.hashed_word(word)]
        ids, start = [], 0
        while start < len(word):
            mark = "##" if start else ""
            ends = [e for e in range(start + 1, len(word) + 1) if mark + word[start:e] in self.ids]
            if ends:
                ids.append(self.ids[mark + word[start : ends[-1]]])
            elif self.rules.get("hashes_characters") and (len(word) == 1 or not as_bert):
                ids.append(self.hashed(ord(word[start])))
            else:
                return [self.hashed_word(word)]
            start = max(ends, default=start + 1)
        return ids

    def hashed_word(self, word: str) -> int:
        weights = self.rules["key_weights"]
        return self.hashed(sum(ord(c) * w for c, w in zip(word, weights, strict=False)))

    def hashed(self, key: int) -> int:
        return len(self.rules["pieces"]) + 1 + key % self.rules["unknown_rows"]


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print(json.dumps(Tokenizer(sys.argv[1])(sys.argv[2:])))
