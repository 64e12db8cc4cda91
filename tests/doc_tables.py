"""Small stand-ins for the files of docs/linking.md, docs/routing.md and docs/few-labels.md."""

import random

from tests.support import (
    WORDS,
    class_pairs,
    clustered_texts,
    retyped,
    shops,
    write_csv,
    write_records,
)

FIELDS = ["title", "maker", "price"]


def write_catalogues(folder, count=60):
    """Two tables of the same products, and labelled pairs of their rows."""
    draw = random.Random(0)
    left = [[" ".join(draw.sample(WORDS, 5)), draw.choice(WORDS), n + 0.99] for n in range(count)]
    right = [[title.rpartition(" ")[0], "", price - 1] for title, _, price in left]
    for name, rows in (("amazon", left), ("google", right)):
        numbered = [[f"{name[0].upper()}{n}", *row] for n, row in enumerate(rows, 1)]
        write_csv(folder / f"{name}.csv", numbered, ["id", *FIELDS])
    pairs = [
        [*row, *right[(n + step) % count], int(step == 0)]
        for n, row in enumerate(left)
        for step in range(7)
    ]
    header = [*(f"{side}_{name}" for side in ("left", "right") for name in FIELDS), "label"]
    write_csv(folder / "products-train.csv", pairs[:160], header)


def write_tables(folder):
    write_catalogues(folder)
    write_records(folder / "customers.csv", [*shops(20), *retyped(shops(5))])
    requests = list(clustered_texts(10, 12).items())
    examples = [row for number, row in enumerate(requests) if number % 4]
    write_csv(folder / "examples.csv", examples, ["text", "intent"])
    write_csv(folder / "checked.csv", requests[::4], ["text", "intent"])
    write_csv(folder / "inbox.csv", enumerate(text for text, _ in requests[::4]), ["id", "text"])
    write_csv(folder / "labelled.csv", class_pairs(60, [0, 1]), ["text_a", "text_b", "label"])
