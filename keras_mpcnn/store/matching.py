"""What a model remembers for jobs on whole tables: `search`, `link` and `dedupe`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Matching:
    """Saved in config.json. An earlier model that lacks a field gets its default."""
