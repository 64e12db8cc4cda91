"""Reading one cell, which a file gives as a string and a workbook or a program as any value."""

import math
import re
import unicodedata
from typing import Any

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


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
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def folded(text: str) -> str:
    """What is left when case, Unicode form and extra space are ignored."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def quoted(cell: Any) -> str:
    """The start of a cell, for a message."""
    text = as_text(cell)
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'
