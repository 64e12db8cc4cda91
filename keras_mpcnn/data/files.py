"""From a path or standard input to plain bytes on disk, and from those bytes to lines of text."""

import importlib
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import IO

from keras_mpcnn.data.table import Source
from keras_mpcnn.errors import InputError

MAX_LINE_CHARACTERS = 4_000_000  # far above real use, and refused before it exhausts the memory
DAMAGED_ARCHIVE = (EOFError, OSError, LZMAError, zlib.error, zipfile.BadZipFile)
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\xfd7zXZ": "lzma"}
_LOOK_ALIKES = ("utf-7", "hz")  # no table is saved in these, and plain ASCII can pass for them
_CONTROLS = bytes({*range(32), 127} - set(b"\t\n\r"))  # signs of UTF-16, ISO-2022 or no text
_NOT_DATA = {
    b"version https://git-lfs": "a Git LFS pointer, not the data.\nFetch it with: git lfs pull",
    b"<!doctype html": "a web page, not the data.\nDownload the raw file.",
    b"<html": "a web page, not the data.\nDownload the raw file.",
}


def as_path(data: object) -> Path | None:
    """The path that `data` names, or None if it holds the rows itself."""
    if not isinstance(data, str | os.PathLike):
        return None
    try:
        path = Path(data).expanduser()
        path.exists()  # it raises for a name that is too long, or in a forbidden folder
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{data!s:.200}: could not be read ({cause}).\nCheck the path.") from error
    return path


@contextmanager
def opened(path: Path, source: Source) -> Iterator[tuple[Path, bytes]]:
    """A regular, unpacked file that can be read more than once, and its first bytes."""
    with ExitStack() as cleanup:

        def scratch_file() -> Path:
            return Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "data"

        try:
            if str(path) == "-":
                source.name = "standard input"
                _copy(sys.stdin.buffer, path := scratch_file())
            elif not path.is_file():  # a pipe, as from the shell's <(...)
                _copy(cleanup.enter_context(path.open("rb")), path := scratch_file())
            path = _unpacked(path, scratch_file, source)
            signature = _signature(path)
        except FileNotFoundError:
            raise source.error("there is no such file.\nCheck the path.") from None
        except OSError as error:
            cause = error.strerror or error
            raise source.error(f"could not be read ({cause}).\nCheck the path.") from error
        for start, what in _NOT_DATA.items():
            if signature.lstrip().lower().startswith(start):
                raise source.error(f"this is {what}")
        yield path, signature


class TextFile:
    """A file of text in any encoding, to be read as often as needed."""

    def __init__(self, path: Path, source: Source) -> None:
        import chardet

        self.path, self.source = path, source
        try:
            data = _evidence_of_encoding(path)
            found = chardet.detect(
                data, max_bytes=sys.maxsize, prefer_superset=True, exclude_encodings=_LOOK_ALIKES
            )
        except MemoryError:
            raise source.error("it does not fit in memory.\nSplit it, or use Parquet.") from None
        if found["encoding"] is None:
            raise source.error("this is not text.\nSave it as CSV, JSON Lines, xlsx or Parquet.")
        self.encoding: str = found["encoding"]
        is_ascii = self.encoding == "Windows-1252" and data.isascii()
        if not is_ascii and not self.encoding.lower().startswith("utf-8"):
            source.notes.append(f"read as {self.encoding}")

    def read(self, characters: int = -1) -> str:
        with self._open() as file:
            return file.read(characters)

    def lines(self) -> Iterator[str]:
        """Each line with its own ending, be that LF, CRLF or CR."""
        with self._open() as file:
            bounded_lines = iter(partial(file.readline, MAX_LINE_CHARACTERS + 1), "")
            for number, line in enumerate(bounded_lines, 1):
                if len(line) > MAX_LINE_CHARACTERS:
                    raise self.source.error(
                        f"it is longer than the limit of {MAX_LINE_CHARACTERS:,} characters.\n"
                        "Shorten or remove that line.",
                        number,
                    )
                yield line

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        try:
            with self.path.open(encoding=self.encoding, newline="") as file:
                yield file
        except UnicodeError as error:
            raise self.source.error(
                f"part of it is not {self.encoding} like the rest ({error}).\n"
                "Save it again as UTF-8."
            ) from error


def _evidence_of_encoding(path: Path) -> bytes:
    """The bytes that tell a file's encoding. The first accent may be on its last line.

    Of a file that is plain UTF-8 throughout, its start and its first accent are enough. Any other
    is read whole, since chardet rules an encoding out by a byte anywhere in the file.
    """
    with suppress(UnicodeError), path.open(encoding="utf-8", newline="") as file:
        evidence = b""
        while chunk := file.read(1 << 18).encode():
            if len(chunk.translate(None, _CONTROLS)) < len(chunk):
                break
            if not evidence or (evidence.isascii() and not chunk.isascii()):
                evidence += chunk
        else:
            return evidence
    return path.read_bytes()


def _unpacked(path: Path, scratch_file: Callable[[], Path], source: Source) -> Path:
    # Text packs about 4 to 1, so anything near this ratio is not a table of sentences.
    limit = max(250_000_000, 100 * path.stat().st_size)
    signature = _signature(path)
    try:
        with ExitStack() as archives:
            packed = _packed_stream(path, signature, limit, archives, source)
            if packed is None:
                return path
            with (target := scratch_file()).open("wb") as file:
                while chunk := packed.read(1 << 20):
                    file.write(chunk)
                    _check_unpacked_size(file.tell(), limit, source)
            return target
    except (*DAMAGED_ARCHIVE, RuntimeError) as error:  # zipfile's error for a password
        raise source.error(
            f"could not be unpacked ({error}).\nGet a whole copy, or unpack it yourself."
        ) from error


def _packed_stream(
    path: Path, signature: bytes, limit: int, archives: ExitStack, source: Source
) -> IO[bytes] | None:
    for start, module in _COMPRESSIONS.items():
        if signature.startswith(start):
            return archives.enter_context(importlib.import_module(module).open(path))
    if not signature.startswith(b"PK\x03\x04"):
        return None
    archive = archives.enter_context(zipfile.ZipFile(path))
    size = sum(member.file_size for member in archive.infolist())
    _check_unpacked_size(size, limit, source)
    names = [name for name in archive.namelist() if not name.endswith("/")]
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(names):  # a workbook
        return None
    names = [name for name in names if not Path(name).name.startswith(".")]
    if len(names) != 1:
        raise source.error(f"this archive holds {len(names)} files.\nUnpack it, and pass one.")
    return archives.enter_context(archive.open(names[0]))


def _check_unpacked_size(size: int, limit: int, source: Source) -> None:
    if size > limit:
        raise source.error(
            f"it unpacks to more than the limit of {limit // 10**6:,} MB for a file of its size.\n"
            "If it really holds a table, unpack it or save it as CSV."
        )


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(64)


def _copy(stream: IO[bytes], target: Path) -> None:
    with target.open("wb") as file:
        shutil.copyfileobj(stream, file)
