"""The demo's data: model-labelled support requests, paired as duplicates or not."""

import random
import tomllib
from importlib.resources import files
from itertools import combinations

from keras_mpcnn.data import Pairs, Splits

Family = list[list[str]]  # topics that are easy to confuse, each a list of phrasings

EXAMPLES = [
    ("My parcel never showed up", "The package still hasn't arrived"),
    ("How do I turn on subtitles?", "where is the setting to show subtitles"),
    ("My parcel never showed up", "How do I turn on subtitles?"),
]


def demo_splits() -> Splits:
    """Whole families go to one split, so the test asks about topics that training never saw."""
    topics = tomllib.loads(files(__name__).joinpath("topics.toml").read_text(encoding="utf-8"))
    families = [list(family.values()) for family in topics.values()]
    draw = random.Random(0)
    draw.shuffle(families)
    parts = {"train": families[10:], "dev": families[:4], "test": families[4:10]}
    return Splits(**{name: _paired(part, draw, f"demo {name}") for name, part in parts.items()})


def _paired(families: list[Family], draw: random.Random, source: str) -> Pairs:
    """Every two phrasings of a topic, and as many negatives: half of them from its own family."""
    everything = [topic for family in families for topic in family]
    rows = []
    for family in families:
        for topic in family:
            for number, (a, b) in enumerate(combinations(topic, 2)):
                rivals = [
                    other for other in (family if number % 2 else everything) if other != topic
                ]
                rows.append((a, b, "duplicate"))
                rows.append((draw.choice([a, b]), draw.choice(draw.choice(rivals)), "different"))
    text_a, text_b, labels = zip(*rows, strict=True)
    return Pairs(text_a, text_b, labels, source=source)
