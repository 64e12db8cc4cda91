"""The limits that bound the service's memory. docs/serving.md states them."""

MAX_BODY_BYTES = 4_000_000
MAX_BATCH = 1000  # pairs, documents or hits in one request
MAX_TEXT_CHARACTERS = 20_000
MAX_RANK_FIELDS = 100
MAX_REQUESTS = 64  # being received, waiting or being scored
BODY_TIMEOUT_SECONDS = 30  # so that a stalled client gives up its place among those
HEADER_TIMEOUT_SECONDS = 10  # so that stalled connections don't use up the open files
