"""A cache of a transformer's output, so that each distinct text or pair is encoded once."""

import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from keras_mpcnn.errors import InputError

# From row numbers to each of them with its states [tokens, d] and its embedding, in any order.
EncodeRows = Callable[[np.ndarray], Iterable[tuple[int, np.ndarray, np.ndarray]]]

MAX_BYTES_IN_MEMORY = 256 << 20


class TokenStates:
    """Token states and embeddings: in memory while they are few, then in a temporary file.

    Training stores states in float16, which halves the space and is well within dropout's noise.
    """

    def __init__(self, dimensions: int, embedding_size: int, dtype: str = "float32") -> None:
        self._dimensions, self._embedding_size = dimensions, embedding_size
        self._dtype = np.dtype(dtype)
        self._file = tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()  # tf.data reads ahead while dev is scored
        self._entry_of: dict[bytes, int] = {}
        self._offsets, self._lengths = array("q"), array("q")

    def add(self, keys: Sequence[bytes], encode: EncodeRows) -> np.ndarray:
        """Encode the rows whose keys are new, and return each row's entry."""
        if new := {key: row for row, key in enumerate(keys) if key not in self._entry_of}:
            for row, states, embedding in encode(np.array([*new.values()], np.int64)):
                self._append(keys[row], embedding, states)
        return np.array([self._entry_of[key] for key in keys], np.int64)

    def read(self, entries: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The first `width` states of each entry, padded with zeros, and its embedding."""
        states = np.zeros((len(entries), width, self._dimensions), self._dtype)
        embeddings = np.empty((len(entries), self._embedding_size), np.float32)
        with self._lock:
            for row, entry in enumerate(entries.tolist()):
                self._file.seek(self._offsets[entry])
                self._file.readinto(embeddings[row].data)
                self._file.readinto(states[row, : self._lengths[entry]].ravel().data)
        return states, embeddings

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
