"""Errors as responses. Each is `{"detail": ...}`, with a message that a person can act on."""

from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from keras_mpcnn.errors import InputError


def refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


async def _invalid_body(_: Request, error: RequestValidationError) -> JSONResponse:
    """FastAPI's own answer would repeat the whole input, once for each of its faults."""
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        cause = f"{first['ctx']['error']} (character {first['loc'][1]})"
        return refusal(400, f"The body is not JSON: {cause}.")
    if isinstance(error.body, bytes):
        return refusal(415, "The body must be JSON, sent with Content-Type: application/json.")
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in first["loc"])
    return refusal(422, f"{''.join(steps)[1:]}: {first['msg'].removeprefix('Value error, ')}.")


async def _unparsable_body(_: Request, error: HTTPException) -> JSONResponse:
    return refusal(400, f"The body is not JSON in UTF-8: {error.__cause__}.")


async def _refused_by_the_model(_: Request, error: InputError) -> JSONResponse:
    return refusal(422, " ".join(str(error).splitlines()))


HANDLERS: dict[Any, Any] = {
    RequestValidationError: _invalid_body,
    400: _unparsable_body,
    InputError: _refused_by_the_model,
}
