"""Parsing labels as people type them, into either numbers or the names of classes."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from keras_mpcnn.data.cells import as_number, folded, quoted
from keras_mpcnn.data.pairs import Label
from keras_mpcnn.data.table import Source, Table

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_MISSING = {"", "nan", "null", "#n/a"}
_SYNONYMS = {
    word: words.split()[0]
    for words in (
        "yes y true t 1 ja j wahr oui vrai si sí sim verdadero ✓ ✔ ✔️ ✅ ☑",
        "no n false f 0 nein falsch non faux não falso ✗ ✘ ✕ ❌ ×",
        "duplicate duplicates dup dupe",
        "positive pos",
        "negative neg",
    )
    for word in words.split()
}
_INFERENCE = {"entailment", "neutral", "contradiction", "not_entailment"}
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[-_ ]+(?=[^\W\d_])")


def unlabelled_marks(typed: Sequence[str], table: Table, column: int | None) -> set[str]:
    """The values that this table uses for "no label", as sets of inference do with -1 and "-".

    Where -1 could as well be a grade, it is kept, with a warning.
    """
    if column is not None and table.header[column] in table.source.class_columns:
        return {""}
    counts = Counter(typed)
    marks = {text for text in counts if text.strip() == "-" or as_number(text) == -1}
    others = counts.keys() - marks
    if not marks:
        return marks
    is_inference = {"premise", "hypothesis"} <= set(map(folded, table.header))
    numbers = set(map(as_number, others))
    are_class_numbers = numbers == set(range(len(numbers)))
    if (others and set(map(folded, others)) <= _INFERENCE) or (
        is_inference and numbers <= {0, 1, 2}
    ):
        return marks
    marked = sum(counts[text] for text in marks if text.strip() != "-")
    if are_class_numbers and len(numbers) > 1 and 0 < marked < len(typed) / (2 * len(numbers) + 2):
        table.source.doubts.append(
            f"the label is -1 in {marked:,} of {len(typed):,} rows, and 0 to {len(numbers) - 1} in "
            'the others. It is read as a number. If it means "no label", remove those rows.'
        )
    return set()


def parse_labels(
    typed: Sequence[str], rows: Sequence[int], source: Source, unlabelled: Collection[str] = ()
) -> list[Label | None]:
    """One label for each row, or None for a row that is to be left out.

    Those are the rows with a value in `unlabelled`, and bad ones if `source` skips bad rows.
    """
    counts = Counter(text for text in typed if text not in unlabelled)
    numbers = {text: number for text in counts if (number := as_number(text)) is not None}
    numeric = sum(counts[text] for text in numbers)
    filled = sum(count for text, count in counts.items() if text.strip())
    meanings: dict[str, Label]
    words = {meaning_of(text) for text in counts if text not in numbers and class_key(text)}
    are_yes_or_no = words and words | set(map(meaning_of, numbers)) <= {"yes", "no"}
    if numbers and 2 * numeric >= filled and not are_yes_or_no:
        _refuse_ambiguous_commas(numbers, typed, rows, source)
        meanings = dict(numbers)
        cause = f"is not a number, and {numeric:,} of the {filled:,} labels are"
    else:
        meanings = _classes(counts)
        cause = "stands for a missing value"

    labels = list(map(meanings.get, typed))
    if unlabelled or len(meanings) < len(counts):
        for row, text, label in zip(rows, typed, labels, strict=True):
            if text in unlabelled:
                mark = f"its label is {text.strip() or -1}"
                source.notice(row, f"the row is unlabelled ({mark}), and is left out")
            elif label is None:
                problem = f"{quoted(text)} {cause}" if text.strip() else "is empty"
                source.reject(row, f"the label {problem}")
    return labels


def class_key(text: str) -> str:
    """The same for "Not duplicate.", "not_duplicate" and "NotDuplicate". Empty for "#N/A"."""
    text = folded(text)
    return "" if text in _MISSING else _BETWEEN_WORDS.sub("", text.removesuffix(".")) or text


def meaning_of(text: str) -> str:
    """As `class_key`, but "y", "true" and "1" all give "yes", and their opposites "no"."""
    return _SYNONYMS.get(key := class_key(text), key)


def _classes(counts: Counter[str]) -> dict[str, Label]:
    """Map each spelling of a class to its commonest one."""
    spellings: dict[str, str] = {}
    return {
        text: spellings.setdefault(meaning_of(text), " ".join(text.split()))
        for text, _ in counts.most_common()
        if class_key(text)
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
