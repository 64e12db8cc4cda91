import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from keras_mpcnn.data import download, read_split
from keras_mpcnn.data.benchmark_files import ORIGINS, Origin, benchmark_file
from keras_mpcnn.errors import InputError

CONTENT = b"Quality\t#1 String\t#2 String\n1\tone\ttwo\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path, b"")
        self.send_response(200 if body else 404)
        if self.path != "/no-length":
            self.send_header("Content-Length", str(len(body) + 9 * (self.path == "/cut")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        """Keep stderr for the product's own messages."""


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        server.files = {"/good": CONTENT, "/no-length": CONTENT, "/cut": CONTENT, "/bad": b"other"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize(("path", "sha256"), [("/good", SHA256), ("/no-length", None)])
def test_a_file_is_fetched_once(path, sha256, server, tmp_path, said):
    for _ in range(2):
        assert download(server.url + path, sha256, "x/file").read_bytes() == CONTENT
    assert (server.asked, files_in(tmp_path / "cache/x")) == ([path], ["file"])
    assert said() == f"Downloading {server.url}{path}\n"


def test_a_damaged_copy_is_fetched_again(server):
    download(server.url + "/good", SHA256, "file").write_bytes(b"damaged")
    assert download(server.url + "/good", SHA256, "file").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("path", "message"), [("/gone", "answered 404"), ("/cut", "cut off"), ("/bad", "checksum")]
)
def test_a_broken_download_leaves_nothing(path, message, server, tmp_path):
    with pytest.raises(InputError, match=message):
        download(server.url + path, SHA256, "file")
    assert files_in(tmp_path) == []


def test_offline(server, monkeypatch):
    monkeypatch.setitem(ORIGINS, "msrp/msr_paraphrase_test.txt", Origin(server.url, SHA256))
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"(?s)could not be reached.*online.*MPCNN_DATA"):
        read_split("msrp", "test")


def test_a_cache_that_cannot_be_written(server, saved, monkeypatch):
    monkeypatch.setenv("MPCNN_CACHE", str(saved("a file, not a folder")))
    with pytest.raises(InputError, match=r"could not be written.*\n.*MPCNN_CACHE"):
        download(server.url + "/good", SHA256, "x/file")


def archive(suffix, content):
    """Each member's path tries to lead out of the folder that it is unpacked in."""
    buffer = io.BytesIO()
    names = ["../../escaped.txt", "../../msr_paraphrase_test.txt"]
    if suffix == ".gz":
        return gzip.compress(content)
    if suffix == ".zip":
        with zipfile.ZipFile(buffer, "w") as zipped:
            for name in names:
                zipped.writestr(name, content)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
            for member in map(tarfile.TarInfo, names):
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("suffix", [".gz", ".tgz", ".zip"])
def test_only_the_checked_member_leaves_an_archive(suffix, server, tmp_path, monkeypatch):
    name, path = "msrp/msr_paraphrase_test.txt", f"/all{suffix}"
    monkeypatch.setitem(ORIGINS, name, Origin(server.url + path, SHA256))
    for broken in (archive(suffix, b"other"), archive(suffix, CONTENT)[:40], b"<html>"):
        server.files[path] = broken
        with pytest.raises(InputError, match="does not hold an intact"):
            benchmark_file(name)
        assert files_in(tmp_path) == []

    server.files[path] = archive(suffix, CONTENT)
    assert read_split("msrp", "test").text_a == ["one"]
    assert files_in(tmp_path) == [f"all{suffix}", "msr_paraphrase_test.txt"]
    assert benchmark_file(name) == tmp_path / "cache" / name
    assert len(server.asked) == 4
