"""The table of docs/limits.md: python -m benchmarks.limits MODEL...

It scores pairs that are known to be hard. After `mpcnn demo`, pass both of its models.
"""

import sys
from pathlib import Path

from keras_mpcnn import Matcher
from keras_mpcnn._utils.formatting import markdown_table
from keras_mpcnn._utils.messages import collected_warnings

GREETING = "Hello, and thank you for the quick help that you gave me last week. " * 10

# What is tested, the two texts, and whether they mean the same.
CASES = [
    ("paraphrase", "My parcel never showed up", "The package still hasn't arrived", True),
    ("unrelated", "Cancel my account", "How do I reset my password?", False),
    ("negation", "I can log in", "I can't log in", False),
    ("negation", "The milk contains lactose", "The milk contains no lactose", False),
    ("opposite", "The volume is too high", "The volume is too low", False),
    ("numbers", "iPhone 14 128GB", "iPhone 15 256GB", False),
    ("numbers", "Where is order 48213?", "Where is order 90577?", False),
    ("word order", "Flights from London to Paris", "Flights from Paris to London", False),
    ("German", "Ich habe mein Passwort vergessen", "Wo bleibt meine Lieferung?", False),
    ("Arabic", "نسيت كلمة المرور", "أين طلبي؟", False),
    ("Japanese", "パスワードを忘れました", "荷物が届きません", False),
    ("long text", f"{GREETING}Cancel my account", f"{GREETING}Where is my order?", False),
]


def result(matcher: Matcher, a: str, b: str, is_match: bool) -> str:
    """The score, in bold if it is on the wrong side of the threshold."""
    with collected_warnings() as warnings:
        (score,) = matcher.predict([(a, b)])
    shown = f"{score:.2f}" if (score >= matcher.threshold) == is_match else f"**{score:.2f}**"
    return f"{shown}, warned" if warnings else shown


def main(folders: list[str]) -> None:
    matchers = [Matcher.load(folder) for folder in folders]
    rows = [["case", "first text", "second text", *(Path(folder).name for folder in folders)]]
    for case, a, b, is_match in CASES:
        texts = [text.replace(GREETING, "(a greeting of 140 words) ") for text in (a, b)]
        rows.append([case, *texts, *(result(matcher, a, b, is_match) for matcher in matchers)])
    rows.append(["threshold", "", "", *(f"{matcher.threshold:.2f}" for matcher in matchers)])
    print(markdown_table(rows))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
