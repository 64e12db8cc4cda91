"""The apostrophes that keep a spreadsheet from running a text as a formula.

Some spreadsheets drop a cell's first apostrophe, and others keep it. So a text's own leading
apostrophes are doubled, and halving their number gives the text back in either case.
"""

import re
from typing import Any

_FORMULA = re.compile(r"[=+@\t\r]|-(?!(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\Z)")  # but not -0.5


def escaped(text: str) -> str:
    rest = text.lstrip("'")
    return "'" * (len(text) - len(rest) + bool(_FORMULA.match(rest))) + text


def unescaped(cell: Any) -> Any:
    """The inverse of `escaped`. A lone apostrophe before a word, as in "'tis", stays."""
    if not (isinstance(cell, str) and cell.startswith("'")):
        return cell
    rest = cell.lstrip("'")
    return "'" * ((len(cell) - len(rest) + (not _FORMULA.match(rest))) // 2) + rest
