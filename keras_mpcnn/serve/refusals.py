"""Refusing a request: at the gate, before its body is parsed, or for an error after that.

Each refusal is `{"detail": ...}`, with a message that a person can act on.
"""

import asyncio
import json
import secrets
import traceback
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from keras_mpcnn._utils.messages import log
from keras_mpcnn.errors import InputError

# These and the limits in schemas.py bound the service's memory. docs/deployment.md states them.
MAX_BODY_BYTES = 4_000_000
MAX_REQUESTS = 64  # being received, waiting or being scored
BODY_TIMEOUT_SECONDS = 30  # so that a stalled client gives up its place among those


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


async def _invalid_body(request: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer would repeat the whole input, once for each of its faults."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        cause = f"{first['ctx']['error']} (character {first['loc'][1]})"
        return refusal(400, f"The body is not JSON: {cause}.")
    if isinstance(error.body, bytes):
        return refusal(415, "The body must be JSON, sent with Content-Type: application/json.")
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    cause = f"{''.join(steps)[1:]}: {first['msg'].removeprefix('Value error, ')}"
    schema = request.scope["route"].endpoint.__annotations__["body"]
    (example,) = schema.model_config["json_schema_extra"]["examples"]
    return refusal(422, f"{cause}. Expected a body like {json.dumps(example)}")


async def _unparsable_body(_: Request, error: HTTPException) -> JSONResponse:
    return refusal(400, f"The body is not JSON in UTF-8: {error.__cause__}.")


async def _refused_by_the_model(_: Request, error: InputError) -> JSONResponse:
    return refusal(422, " ".join(str(error).splitlines()))


HANDLERS: dict[Any, Any] = {
    RequestValidationError: _invalid_body,
    400: _unparsable_body,
    InputError: _refused_by_the_model,
}


class Gate:
    """ASGI middleware that checks the API key, the number of requests and the body's size."""

    def __init__(self, app: ASGIApp, api_key: str | None) -> None:
        self._app, self._api_key = app, api_key
        self._requests = 0  # only the event loop's thread changes it

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or _is_open(scope):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        if refused := self._refusal_by_headers(request):
            return await refused(scope, receive, send)
        self._requests += 1
        try:
            if refused := await self._serve(request, send):
                await refused(scope, receive, send)
        finally:
            self._requests -= 1

    def _refusal_by_headers(self, request: Request) -> Response | None:
        if self._api_key is not None:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            is_right = secrets.compare_digest(token.encode("latin-1"), self._api_key.encode())
            if not (is_right and scheme.lower() == "bearer"):
                message = "The API key is missing or wrong. Send it as Authorization: Bearer KEY."
                return refusal(401, message, {"WWW-Authenticate": "Bearer"})
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _too_large()
        if self._requests >= MAX_REQUESTS:
            message = f"The service is busy with {self._requests} requests. Try again shortly."
            return refusal(503, message, {"Retry-After": "1"})
        return None

    async def _serve(self, request: Request, send: Send) -> Response | None:
        """Read the body and pass the request on, or return a refusal."""
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_TIMEOUT_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:  # a chunked body states no length
                        return _too_large()
        except TimeoutError:
            message = f"The body did not arrive within {BODY_TIMEOUT_SECONDS} seconds."
            return refusal(408, message, {"Connection": "close"})
        except ClientDisconnect:
            return None

        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]
        del body

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        try:
            await self._app(request.scope, receive, send)
        except Exception as error:
            # Its message is left out, since that may quote a user's text.
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error(f"A request failed with {type(error).__name__}:\n{frames}")
            return refusal(500, f"The service failed with {type(error).__name__}. See its log.")
        return None


def _is_open(scope: Scope) -> bool:
    """The health check and the page read no body, and tell nothing of the model."""
    return scope["path"].removeprefix(scope.get("root_path", "")) in ("/", "/health")


def _too_large() -> Response:
    limit = f"{MAX_BODY_BYTES:,} bytes"
    return refusal(413, f"The body is over the limit of {limit}. Split it into several requests.")
