"""A teacher's embeddings on disk, so that each distinct text is embedded once."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

import numpy as np

from keras_mpcnn._utils.messages import progress
from keras_mpcnn.data.downloads import cache_folder
from keras_mpcnn.errors import InputError
from keras_mpcnn.text.embedder import Embed

_SAVED_TOGETHER = 1024


class EmbeddingCache:
    """One SQLite file for each teacher. It stores a hash of each text, and never the text."""

    def __init__(self, embed: Embed, teacher_digest: str) -> None:
        self._embed = embed
        self._path = cache_folder() / "teachers" / f"{teacher_digest[:32]}.sqlite"

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, dimensions], the same whether or not they were cached."""
        distinct = list(dict.fromkeys(texts))
        known = dict(zip(distinct, self._get(distinct), strict=True))
        missing = sorted((text for text in distinct if known[text] is None), key=len)
        with progress(total=len(missing), desc="Embedding with the teacher", unit=" texts") as bar:
            for start in range(0, len(missing), _SAVED_TOGETHER):
                part = missing[start : start + _SAVED_TOGETHER]
                self._put(part, vectors := self._embed(part).astype(np.float16))
                known.update(zip(part, vectors, strict=True))
                bar.update(len(part))
        return np.array([known[text] for text in texts], np.float32)

    def _get(self, texts: Sequence[str]) -> list[np.ndarray | None]:
        with self._opened() as database:
            query = "SELECT vector FROM embeddings WHERE key = ?"
            rows = [database.execute(query, [_key(text)]).fetchone() for text in texts]
        return [row and np.frombuffer(row[0], np.float16) for row in rows]

    def _put(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        rows = zip(map(_key, texts), map(bytes, vectors), strict=True)
        with self._opened() as database:
            database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS embeddings (key PRIMARY KEY, vector)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"{self._path}: the teacher's cache can't be used ({error}).\n"
                "Delete it, free some space, or set MPCNN_CACHE to another folder."
            ) from error


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
