"""One cell, which a file gives as a string and a workbook or a program as any value."""

import math
import re
import unicodedata
from collections.abc import Sequence
from numbers import Number
from typing import Any

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_DATE = re.compile(
    r"(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}\.?[- ][a-z]{3,9}[- ]\d{2,4}"
    r"|[a-z]{3,9} \d{1,2}, \d{4})"
    r"(,?[ t][\d:.+z apm-]+((gmt|utc)[-+\d:]*|[a-z]{2,3}t)?)?"
    r"|(\d+ days?,? )?\d+:\d\d(:[\d.]+)?( ?[ap]m)?"
)
_ADDRESS = re.compile(r"[^\s@]+@[^\s@.]+\.[^\s@]+")
_CODE = re.compile(r"(?=.*\d)[!-~]+")

_FORMULA = re.compile(r"[=+@\t\r]|-(?!(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\Z)")  # but not -0.5


def as_text(cell: Any) -> str:
    """The cell as a person would type it: 7.0 is "7", and a missing value is empty."""
    if isinstance(cell, str):
        return cell
    if is_missing(cell):
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    return str(cell).removesuffix(".0")


def as_number(text: str) -> float | None:
    """A finite number with a decimal point or comma, or a percentage. Anything else is None."""
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-")
    digits = text.removesuffix("%").rstrip()
    if not _NUMBER.fullmatch(digits):
        return None
    number = float(digits.replace(",", ".")) / (1 if digits == text else 100)
    return number if math.isfinite(number) else None


def is_missing(cell: Any) -> bool:
    """Whether this is None, a NaN of any type, or the NA or NaT of pandas."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(cell, Number) and cell != cell  # only NaN differs from itself


def is_date_or_address(text: str) -> bool:
    """Whether a `folded` text is a date, a time or an email address."""
    return bool(_DATE.fullmatch(text) or _ADDRESS.fullmatch(text))


def is_code(text: str) -> bool:
    """Whether a text is one word with a digit in it, such as "T-1041"."""
    return bool(_CODE.fullmatch(text))


def is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def folded(text: str) -> str:
    """The text in a form for comparing: lower case, NFKC, and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def pair_key(a: str, b: str) -> frozenset[str]:
    """The same for a pair in either order, and in any case."""
    return frozenset((folded(a), folded(b)))


def quoted(cell: Any) -> str:
    """The start of a cell, for a message."""
    text = as_text(cell)
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def listed(cells: Sequence[Any]) -> str:
    """Up to 20 cells, for a message: `"a", "b" and "c"`."""
    shown = list(map(quoted, cells[:20]))
    if len(cells) > len(shown):
        shown.append(f"{len(cells) - len(shown):,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def escaped(text: str) -> str:
    """The text with the apostrophe that keeps a spreadsheet from running it as a formula.

    Some spreadsheets drop a cell's first apostrophe, and others keep it. So a text's own leading
    apostrophes are doubled, and halving their number gives the text back in either case.
    """
    rest = text.lstrip("'")
    return "'" * (len(text) - len(rest) + bool(_FORMULA.match(rest))) + text


def unescaped(cell: Any) -> Any:
    """The inverse of `escaped`. A lone apostrophe before a word, as in "'tis", stays."""
    if not (isinstance(cell, str) and cell.startswith("'")):
        return cell
    rest = cell.lstrip("'")
    return "'" * ((len(cell) - len(rest) + (not _FORMULA.match(rest))) // 2) + rest
