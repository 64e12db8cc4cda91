"""One client's connection, with the time limit on a request's header that uvicorn lacks."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from keras_mpcnn.serve import limits


class Connection(HttpToolsProtocol):
    """Closes itself unless a whole header arrives soon after it opens, and after each response."""

    _deadline: asyncio.TimerHandle

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._wait_for_a_header()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._deadline.cancel()
        self._wait_for_a_header()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _wait_for_a_header(self) -> None:
        self._deadline = self.loop.call_later(limits.HEADER_TIMEOUT_SECONDS, self._close_if_stalled)

    def _close_if_stalled(self) -> None:
        if self.cycle is None or self.cycle.response_complete:  # a whole header starts a cycle
            self.transport.close()
