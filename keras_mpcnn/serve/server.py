"""Running the application as a process: its socket, its log and its signals."""

import ipaddress
import logging
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError, argument
from keras_mpcnn.serve.connection import Connection


def run_server(app: FastAPI, host: str, port: int, has_key: bool) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests in flight."""
    with _listen(host, port) as listener:
        config = uvicorn.Config(
            app, http=Connection, log_level="error", access_log=False, ws="none"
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
    log.addFilter(passes)
    try:
        yield
    finally:
        log.removeFilter(passes)
        log.setLevel(level)
