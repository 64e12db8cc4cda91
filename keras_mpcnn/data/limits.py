"""Sizes far above real use, past which input is refused before it can exhaust the memory."""

MAX_TEXT_CHARACTERS = 1_000_000
MAX_LINE_CHARACTERS = 4_000_000
MAX_JSON_DEPTH = 100
MAX_SHEET_CELLS = 30_000_000


def max_unpacked_bytes(packed_bytes: int) -> int:
    """Text packs about 4 to 1, so anything near this ratio is not a table of sentences."""
    return max(250_000_000, 100 * packed_bytes)
