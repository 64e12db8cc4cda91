"""A cache of a transformer's output, so that each distinct text is encoded once."""

import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Iterator

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.errors import InputError
from keras_mpcnn.runtime.batching import batches_by_length
from keras_mpcnn.text.encoded import EncodedTexts

# A transformer: from padded ids [N, L] to states [N, L + added tokens, d] and embeddings [N, d].
Encode = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

MAX_BYTES_IN_MEMORY = 256 << 20
_TOKENS_PER_BATCH = 1024  # larger batches fall out of the processor's cache


class TokenStates:
    """Texts' token states and embeddings: in memory while they are few, then in a temporary file.

    Training stores states in float16, which halves the space and is well within dropout's noise.
    """

    def __init__(self, dimensions: int, added_tokens: int, dtype: str = "float32") -> None:
        self._dimensions, self._added_tokens, self._dtype = (
            dimensions,
            added_tokens,
            np.dtype(dtype),
        )
        self._file = tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # tf.data reads ahead while dev is scored
        self._entry_of: dict[bytes, int] = {}
        self._offsets, self._lengths = array("q"), array("q")

    def add(self, texts: EncodedTexts, encode: Encode) -> np.ndarray:
        """Encode the texts that are new, and return each text's entry."""
        keys = [texts[row].tobytes() for row in range(len(texts))]
        new = {key: row for row, key in enumerate(keys) if key not in self._entry_of}
        rows = np.array([*new.values()], np.int64)
        for batch, states, embeddings in encoded_batches(texts.take(rows), encode):
            for row, text_states, embedding in zip(rows[batch], states, embeddings, strict=True):
                length = texts.lengths[row] + self._added_tokens
                self._append(keys[row], embedding, text_states[:length])
        return np.array([self._entry_of[key] for key in keys], np.int64)

    def read(self, entries: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The states and the embeddings, as the transformer gives them for ids of this width."""
        states = np.zeros((len(entries), width + self._added_tokens, self._dimensions), self._dtype)
        embeddings = np.empty((len(entries), self._dimensions), np.float32)
        with self._lock:
            for row, entry in enumerate(entries.tolist()):
                self._file.seek(self._offsets[entry])
                self._file.readinto(embeddings[row].data)
                self._file.readinto(states[row, : self._lengths[entry]].data)
        return states, embeddings

    def embeddings(self, entries: np.ndarray) -> np.ndarray:
        embeddings = np.empty((len(entries), self._dimensions), np.float32)
        with self._lock:
            for row, entry in enumerate(entries.tolist()):
                self._file.seek(self._offsets[entry])
                self._file.readinto(embeddings[row].data)
        return embeddings

    def _append(self, key: bytes, embedding: np.ndarray, states: np.ndarray) -> None:
        with self._lock:
            try:
                offset = self._file.seek(0, 2)
                self._file.write(embedding.tobytes() + states.astype(self._dtype).tobytes())
            except OSError as error:
                raise InputError(
                    f"{tempfile.gettempdir()}: the transformer's states could not be written there "
                    f"({error.strerror}).\nFree some space, or set TMPDIR to another folder."
                ) from error
            self._entry_of[key] = len(self._offsets)
            self._offsets.append(offset)
            self._lengths.append(len(states))


def encoded_batches(
    texts: EncodedTexts, encode: Encode
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of similar length: their row numbers, states and embeddings."""
    with progress(total=len(texts), desc="Encoding", unit=" texts") as bar:
        for rows in batches_by_length(texts.lengths + 2, _TOKENS_PER_BATCH):
            yield rows, *encode(texts.padded(rows))
            bar.update(len(rows))
