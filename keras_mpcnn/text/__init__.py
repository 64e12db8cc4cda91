"""From text to token ids, and what is known about each id."""
