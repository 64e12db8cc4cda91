import socket
from contextlib import suppress
from http.client import HTTPConnection

import pytest

from keras_mpcnn.serve import server


@pytest.fixture
def address(serve, matcher, monkeypatch):
    client = serve(matcher)
    client.get("/health")  # it has started
    monkeypatch.setattr(server, "HEADER_TIMEOUT_SECONDS", 0.5)
    return "127.0.0.1", client.base_url.port


def wait_until_closed(connection):
    connection.settimeout(60)
    with connection, suppress(ConnectionResetError):
        return connection.recv(1)
    return b""


@pytest.mark.parametrize("start", [b"", b"POST /predict HTTP/1.1\r\nHost: a\r\n"])
def test_a_header_that_never_ends_closes_the_connection(address, start):
    connection = socket.create_connection(address)
    connection.sendall(start)
    assert wait_until_closed(connection) == b""


def test_a_slow_body_is_waited_for_and_the_next_header_is_not(address):
    body, client = b'{"pairs": []}', HTTPConnection(*address, timeout=60)
    client.request(
        "POST", "/predict", None, {"Content-Type": "application/json", "Content-Length": len(body)}
    )
    wait_until_closed(socket.create_connection(address))  # so the limit has passed
    client.send(body)
    assert client.getresponse().read() == b"[]"
    wait_until_closed(socket.create_connection(address))  # an idle connection outlasts it too
    client.request("GET", "/health")
    assert client.getresponse().read() == b'{"status":"ok"}'
    client.send(b"GET /health HT")
    assert wait_until_closed(client.sock) == b""
