"""Labels as people type them, made all numbers or all names of classes."""

import re
from collections import Counter
from collections.abc import Sequence

from keras_mpcnn.data.cells import as_number, folded, quoted
from keras_mpcnn.data.pairs import Label
from keras_mpcnn.data.table import Source

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = {"", "nan", "null", "#n/a"}


def parse_labels(typed: Sequence[str], rows: Sequence[int], source: Source) -> list[Label | None]:
    """One label for each row, or None where `source` was told to skip a bad one."""
    counts = Counter(typed)
    numbers = {text: number for text in counts if (number := as_number(text)) is not None}
    numeric = sum(counts[text] for text in numbers)
    filled = sum(count for text, count in counts.items() if text.strip())
    meanings: dict[str, Label]
    if numbers and 2 * numeric >= filled:
        _refuse_ambiguous_commas(numbers, typed, rows, source)
        meanings = dict(numbers)
        cause = f"is not a number, and {numeric:,} of the {filled:,} labels are"
    else:
        meanings = _classes(counts)
        cause = "stands for a missing value"

    labels = list(map(meanings.get, typed))
    if len(meanings) < len(counts):
        for row, text, label in zip(rows, typed, labels, strict=True):
            if label is None:
                problem = f"{quoted(text)} {cause}" if text.strip() else "is empty"
                source.reject(row, f"the label {problem}")
    return labels


def _classes(counts: Counter[str]) -> dict[str, Label]:
    """Each spelling, and the commonest that is the same but for case, space or a full stop."""
    spellings: dict[str, str] = {}
    return {
        text: spellings.setdefault(folded(text).removesuffix("."), " ".join(text.split()))
        for text, _ in counts.most_common()
        if folded(text) not in _MISSING
    }


def _refuse_ambiguous_commas(
    numbers: dict[str, float], typed: Sequence[str], rows: Sequence[int], source: Source
) -> None:
    with_comma = [text for text in numbers if "," in text]
    if with_comma and all(_THOUSANDS.fullmatch(text.strip()) for text in with_comma):
        raise source.error(
            f"the comma in the label {quoted(with_comma[0])} could mark decimals or thousands.\n"
            "Write the labels with a decimal point and no thousands separator.",
            rows[typed.index(with_comma[0])],
        )
