"""Reading a request's body within a limit, and answering in JSON."""

from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from moodwire.errors import MoodwireError, UsageError

Body = TypeVar("Body")


class RefusedError(MoodwireError):
    """A request that gets this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def refusal(error: Exception) -> Response:
    """A mistake in the request gets 400. Any other of moodwire's errors is Redis's or a model's, and gets 503."""
    status = 400 if isinstance(error, UsageError) else 503
    if isinstance(error, RefusedError):
        status = error.status
    response = json_response({"error": str(error)}, status)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


async def read_body(request: Request, limit: int) -> bytes:
    too_large = RefusedError(413, f"The request's body may have {limit:,} bytes. Send less at a time.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def read_json(request: Request, limit: int, form: type[Body]) -> Body:
    try:
        return msgspec.json.decode(await read_body(request, limit), type=form)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"The body is not the JSON that this route takes: {error}.") from error
