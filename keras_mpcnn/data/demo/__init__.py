"""The demo's data: model-labelled support requests, paired as duplicates or not."""

import random
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from itertools import chain, combinations
from typing import Any

from keras_mpcnn.data import Pairs, Splits

Family = list[list[str]]  # topics that are easy to confuse, each a list of phrasings
Row = tuple[str, str, str]

EXAMPLES = [
    ("My parcel never showed up", "The package still hasn't arrived"),
    ("How do I turn on subtitles?", "where is the setting to show subtitles"),
    ("Cancel my account", "How do I reset my password?"),
    ("I can log in", "I can't log in"),
]


def demo_splits() -> Splits:
    """Whole families go to one split, so the test asks about topics that training never saw."""
    families = [list(family.values()) for family in _read("topics.toml").values()]
    statements, draw = _read("negations.toml")["statements"], random.Random(0)
    draw.shuffle(families)
    parts = {
        "train": (families[10:], statements[:54]),
        "dev": (families[:4], statements[54:60]),
        "test": (families[4:10], statements[60:]),
    }
    splits = {}
    for name, (its_families, its_statements) in parts.items():
        rows = chain(_topic_pairs(its_families, draw), _negation_pairs(its_statements))
        distinct = {frozenset(row[:2]): row for row in rows}.values()
        text_a, text_b, labels = zip(*distinct, strict=True)
        splits[name] = Pairs(text_a, text_b, labels, source=f"demo {name}")
    return Splits(**splits)


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(name).read_text(encoding="utf-8"))


def _topic_pairs(families: list[Family], draw: random.Random) -> Iterator[Row]:
    """Every two phrasings of a topic, and as many negatives: half of them from its own family."""
    everything = [topic for family in families for topic in family]
    for family in families:
        for topic in family:
            for number, (a, b) in enumerate(combinations(topic, 2)):
                others = [
                    other for other in (family if number % 2 else everything) if other != topic
                ]
                yield a, b, "duplicate"
                yield draw.choice([a, b]), draw.choice(draw.choice(others)), "different"


def _negation_pairs(statements: list[list[str]]) -> Iterator[Row]:
    """A statement matches its paraphrase, and not its negation, which has nearly the same words."""
    for yes, no, other_yes, other_no in statements:
        yield from ((yes, other_yes, "duplicate"), (no, other_no, "duplicate"))
        yield from ((yes, no, "different"), (other_yes, other_no, "different"))
