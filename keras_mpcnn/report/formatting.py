"""How numbers and texts are written on a page. The templates use these as filters."""

from itertools import islice

import regex


def fixed(value: float | None, places: int = 4) -> str:
    """A number with so many decimals, or a dash if it is undefined."""
    return "–" if value is None else f"{value:.{places}f}"


def decimals(value: float, other: float | None, least: int = 2) -> int:
    """How many decimals it takes for a number not to look the same as one it is compared with."""
    enough = (places for places in range(least, 9) if fixed(value, places) != fixed(other, places))
    return next(enough, least)


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """A count with its noun: "1 pair", "1,200 pairs"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def shortened(text: str, length: int) -> str:
    """At most `length` characters as a reader counts them, so no emoji or accent is cut apart."""
    first_left_out = next(islice(regex.finditer(r"\X", text), length, None), None)
    return text if first_left_out is None else f"{text[: first_left_out.start()]}…"
