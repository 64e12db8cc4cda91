"""`mpcnn serve` as a process."""

import json
import socket
import subprocess
import sys
import time

import httpx
import pytest

from tests.support import ROOT

MODEL, CORPUS = ROOT / "tests/formats/model-1", ROOT / "tests/formats/inputs/corpus.txt"
SCRIPT = """
import sys
from keras_mpcnn.cli import main
code = main()
print(*sys.modules)
sys.exit(code)
"""


@pytest.fixture
def process(monkeypatch):
    monkeypatch.setenv("MPCNN_API_KEY", "secret")
    command = [sys.executable, "-c", SCRIPT, "serve", MODEL, "--port", "0", "--corpus", CORPUS]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        yield process
        process.kill()


def wait_until_it_stops_listening(address):
    for _ in range(6000):
        with socket.socket() as probe:
            if probe.connect_ex(address):
                return
        time.sleep(0.01)
    pytest.fail("it still listens")


def test_it_logs_no_text_loads_no_tensorflow_and_finishes_its_requests_on_sigterm(process):
    url = next(line for line in process.stderr if line.startswith("Serving")).split()[-1]
    assert url.startswith("http://127.0.0.1:")
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        assert client.get("/info").status_code == 401
        client.headers["Authorization"] = "Bearer secret"
        for _ in range(3):
            body = {"query": "private dog " * 50, "threshold": -7}
            assert len(client.post("/search?private", json=body).json()) > 1
        assert client.post("/predict", json={"pairs": ["private"]}).status_code == 422

    address, body = ("127.0.0.1", httpx.URL(url).port), b'{"pairs": [["a dog", "a cat"]]}'
    with socket.create_connection(address, timeout=60) as connection:
        connection.sendall(
            b"POST /predict HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer secret\r\n"
            b"Content-Type: application/json\r\nExpect: 100-continue\r\n"
            b"Content-Length: %d\r\n\r\n" % len(body)
        )
        answer = connection.makefile("rb")
        assert b" 100 " in answer.readline()  # so the request is in flight
        process.terminate()
        wait_until_it_stops_listening(address)
        connection.sendall(body)
        assert "score" in json.loads(answer.read().rpartition(b"\r\n\r\n")[2])[0]

    log, modules = process.stderr.read(), process.stdout.read().split()
    assert process.wait() == 0
    assert (log.count("cut at 24 tokens"), len(log.splitlines())) == (1, 2), log
    assert "private" not in log
    assert "fastapi" in modules
    assert not {"tensorflow", "keras"} & set(modules)


def test_a_port_in_use_and_an_empty_key_are_plain_errors(mpcnn, monkeypatch):
    monkeypatch.delenv("MPCNN_API_KEY", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = ["serve", MODEL, "--port", taken.getsockname()[1]]
        result = mpcnn(*command)
        assert (result.code, "Choose another --port" in result.err) == (2, True)
        monkeypatch.setenv("MPCNN_API_KEY", "")
        result = mpcnn(*command)
        assert (result.code, "set, but empty" in result.err) == (2, True)
