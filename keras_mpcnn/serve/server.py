"""Running the application as a process: its socket, connections, log and signals."""

import asyncio
import ipaddress
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from keras_mpcnn._utils.messages import log, showing_only
from keras_mpcnn.errors import InputError, argument

HEADER_TIMEOUT_SECONDS = 10  # so that stalled connections don't use up the open files
# Longer than load balancers keep theirs, or one could send a request just as we close it.
KEEP_ALIVE_SECONDS = 620


def run_server(app: FastAPI, host: str, port: int, has_key: bool) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests in flight."""
    with _listen(host, port) as listener:
        config = uvicorn.Config(
            app,
            http=Connection,
            log_level="error",
            access_log=False,
            ws="none",
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again once it has stopped. With this, we still exit with 0.
        signal.signal(signal.SIGTERM, server.handle_exit)
        address, port = listener.getsockname()[:2]
        if not (has_key or ipaddress.ip_address(address).is_loopback):
            log.warning(f"Anyone who can reach {host} can use this. Set MPCNN_API_KEY to limit it.")
        log.info(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}")
        with _quiet_log():
            server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Could not listen on {host}, port {port} ({error}).\n"
            f"Choose another {argument('port')} or {argument('host')}."
        ) from error
    # A response is two writes, and the second would wait 40 ms for the first one's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _quiet_log() -> Iterator[None]:
    """Keep errors, and the first warning of cut texts and of foreign texts, which hold no text."""
    seen = set()

    def passes(record: logging.LogRecord) -> bool:
        is_first = record.module == "readability" and record.lineno not in seen
        if is_first:
            seen.add(record.lineno)
            record.msg = f"{record.msg}\nThis is logged only for the first such request."
        return is_first or record.levelno >= logging.ERROR

    level = log.level
    log.setLevel(logging.WARNING)  # which turns the progress bars off too
    try:
        with showing_only(passes):
            yield
    finally:
        log.setLevel(level)


class Connection(HttpToolsProtocol):
    """Closes itself unless a whole header arrives soon after it opens, or after its first byte.

    uvicorn has no such time limit.
    """

    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wait_for_a_header()

    def data_received(self, data: bytes) -> None:
        if self.cycle and self.cycle.response_complete:
            self._wait_for_a_header()
        super().data_received(data)

    def on_headers_complete(self) -> None:
        self._stop_waiting()
        super().on_headers_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _wait_for_a_header(self) -> None:
        if not self._deadline:
            self._deadline = self.loop.call_later(HEADER_TIMEOUT_SECONDS, self.transport.close)

    def _stop_waiting(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._deadline = None
